"""Gets G-Eval's steps written, once."""

from pathlib import Path

from ...schemas.errors import CallFailed, FieldError, RunStopped
from ...schemas.run import RunSpec
from ...schemas.validation import at
from ...workers.calls.cache import DiskCache
from ...workers.calls.caller import Caller
from ...workers.calls.gateway import Gateway
from ...workers.judges.geval import write_steps
from ...workers.kinds import make_scorer
from ...workers.limiter.ledger import LocalLedger
from ...workers.permissions import Permissions
from ...workers.toolbox import Toolbox
from ..suites.saved_steps import Saved, StepsFile, without_steps
from ..suites.suite_file import SuiteFile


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
    toolbox, gateway = Toolbox(spec, Permissions.own(file.folder)), Gateway(DiskCache(home), LocalLedger())
    caller, written = Caller(gateway, spec), dict[str, list[str]]()
    try:
        for name in without_steps(suite):
            criterion = suite.scorers[name]["criterion"]
            written[name] = await write_steps(name, criterion, toolbox, caller)
            steps_file.save(name, Saved(criterion=criterion, steps=written[name]))
    except CallFailed as error:
        raise RunStopped(f"could not write the steps: {error}") from None
    finally:
        await gateway.close()
    return steps_file.path, written
