"""Makes and reviews the recordings of a suite's tools. Always on this machine, where the files are."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...schemas.base import Json
from ...schemas.case import Case
from ...schemas.errors import CallFailed, InputError, RunStopped
from ...schemas.run import RunSpec, Selection
from ...workers.calls.caller import Caller
from ...workers.permissions import Permissions
from ...workers.plan import Plan
from ...workers.targets.function import Function
from ...workers.targets.prompted import Prompted
from ...workers.tools.staleness import review
from ..store.store import Store
from ..suites.references import check_selection
from ..suites.suite_file import SuiteFile
from .calling import local_caller
from .loading import dataset_entries
from .preparing import Options


@dataclass
class Recorded:
    added: dict[Path, int] = field(default_factory=dict)
    unfinished: int = 0
    first_problem: str = ""


async def record_tools(path: Path, options: Options, concurrency: int, *, refresh: bool) -> Recorded:
    file, outcome = SuiteFile(path), Recorded()
    with file.locating():
        plan = _plan(file, options, recording=True)
        for _ in dataset_entries(plan, path.parent):  # every mistake shows before any call
            pass
        shared_ids = _shared_ids(file, options)
    plan.toolbox.check_keys()
    trials = (
        (entry.case, name, repeat)
        for entry in dataset_entries(plan, path.parent)
        for name in plan.live_targets
        for repeat in range(plan.spec.suite.repeats)
    )
    async with local_caller(plan.spec, Store().home, concurrency) as caller:
        with ExitStack() as stack:
            for tape in plan.toolbox.tapes.values():
                stack.enter_context(tape.writing(refresh=refresh))
                tape.shared_ids |= shared_ids
            await asyncio.gather(*(_work(plan, trials, caller, outcome) for _ in range(concurrency)))
    outcome.added = {tape.path: len(tape.added) for tape in plan.toolbox.tapes.values()}
    return outcome


def _shared_ids(file: SuiteFile, options: Options) -> set[str]:
    """In all datasets, so that recording them one at a time comes to the same."""
    if len(file.suite.datasets) < 2:
        return set()
    lasting = [name for name, dataset in file.suite.datasets.items() if not dataset.sample]
    selection = Selection(targets=options.selection.targets, datasets=lasting)
    plan = _plan(file, Options(selection), recording=True)
    ids = Counter(entry.case.id for entry in dataset_entries(plan, file.path.parent))
    return {name for name, times in ids.items() if times > 1}


async def _work(
    plan: Plan, trials: Iterator[tuple[Case, str, int]], caller: Caller, outcome: Recorded
) -> None:
    for case, name, repeat in trials:
        try:
            problem = (await plan.targets[name].answer(case, name, repeat, caller)).crash
        except (CallFailed, RunStopped) as error:
            problem = str(error)
        if problem:
            outcome.unfinished += 1
            outcome.first_problem = outcome.first_problem or f"{name} on case '{case.id}': {problem}"


async def review_recordings(path: Path, *, live: bool) -> tuple[dict[str, int], list[Json]]:
    """How many are fresh, stale and unchecked, and those that are not fresh."""
    file = SuiteFile(path)
    with file.locating():
        plan = _plan(file, Options(), recording=False)
    counts = {"fresh": 0, "stale": 0, "unchecked": 0}
    findings: list[Json] = []
    for name, target in plan.targets.items():
        if isinstance(target, Function | Prompted) and target.tape:
            async for line, recording, status, reason in review(target.tape, target.known_tools, live=live):
                counts[status] += 1
                if status != "fresh":
                    place = {"target": name, "file": target.recordings, "line": line}
                    call = recording.model_dump(include={"case", "tool", "arguments", "call"})
                    findings.append(place | call | {"status": status, "reason": reason})
    return counts, findings


def _plan(file: SuiteFile, options: Options, *, recording: bool) -> Plan:
    suite, selection = file.suite, options.selection
    check_selection(suite, selection)
    names = [name for name in selection.targets or suite.targets if suite.targets[name].get("recordings")]
    if not names:
        raise InputError(
            "no target has recordings; add `recordings: tools.jsonl` to a model or python target"
        )
    spec = RunSpec(
        suite=suite.model_copy(update={"repeats": options.repeats or suite.repeats}),
        selection=selection.model_copy(update={"targets": names}),
        use_cache=options.use_cache,
    )
    return Plan(spec, replace(Permissions.own(file.folder), recording=recording))
