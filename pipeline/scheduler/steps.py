"""Gets G-Eval's steps written, once."""

from pathlib import Path

from ...schemas.errors import CallFailed, FieldError, RunStopped
from ...schemas.run import RunSpec
from ...schemas.validation import at
from ...workers.judges.geval import write_steps
from ...workers.kinds import make_scorer
from ...workers.permissions import Permissions
from ...workers.toolbox import Toolbox
from ..suites.saved_steps import Saved, StepsFile, without_steps
from ..suites.suite_file import SuiteFile
from .calling import local_caller


async def write_missing_steps(suite_path: Path, home: Path) -> tuple[Path, dict[str, list[str]]]:
    """Where the steps are kept, and those that are new, by scorer."""
    file, steps_file = SuiteFile(suite_path), StepsFile(suite_path)
    suite = file.suite
    steps_file.fill_in(suite)
    with file.locating():
        for name in without_steps(suite):
            with at("scorers", name):
                make_scorer(suite.scorers[name])
            if not suite.judges.tiers:
                raise FieldError(
                    ("judges",), 'a judge writes the steps; add judges: {strong: "openai:MODEL"}'
                )
    spec = RunSpec(suite=suite, use_cache=False)  # the file is the cache; deleting an entry asks afresh
    toolbox, written = Toolbox(spec, Permissions.own(file.folder)), dict[str, list[str]]()
    async with local_caller(spec, home) as caller:
        for name in without_steps(suite):
            criterion = suite.scorers[name]["criterion"]
            try:
                written[name] = await write_steps(name, criterion, toolbox, caller)
            except CallFailed as error:
                raise RunStopped(f"could not write the steps: {error}") from None
            steps_file.save(name, Saved(criterion=criterion, steps=written[name]))
    return steps_file.path, written
