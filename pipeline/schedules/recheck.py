"""Asks a few cached target calls again, so that the cache cannot hide a provider's silent change."""

import heapq
import math
import time

from ...schemas.base import draw
from ...schemas.run import Recheck, RunSpec
from ...schemas.summary import Summary
from ...workers.targets.live import Live
from ..reports.wording import change
from ..scheduler.driver import Placement
from ..scheduler.preparing import Prepared, trial_run
from ..statistics.intervals import ALPHA
from .driving import drive_aside

FEWEST_CASES = 20  # a significant drop takes six cases that got worse


def recheck(prepared: Prepared, share: float, placement: Placement) -> None:
    """Before the run is driven. A target that has changed is asked everything again, from now on."""
    store, run, spec = prepared.store, prepared.run, prepared.run.spec
    live = [name for name in spec.targets if isinstance(prepared.plan.targets[name], Live)]
    if not (share and live):
        return
    now, positions = time.time(), _sample(prepared, share)
    with trial_run(store, run, _probe(spec, live, cached_only=True), positions) as cached:
        before = drive_aside(cached, run, placement)
        answered = [
            (job.position, trial.target)
            for job in store.results(cached.run).jobs()
            for trial in job.known
            if not trial.output.error
        ]
        if not (targets := [name for name in live if name in {target for _, target in answered}]):
            return
        again = _probe(spec, targets, fresh_since=dict.fromkeys(targets, now))
        places = sorted({place for place, _ in answered})
        with trial_run(store, cached.run, again, places, baseline=cached.run) as fresh:
            after = drive_aside(fresh, run, placement)
    spec.rechecks = [_finding(name, before, after) for name in targets]
    for found in spec.rechecks:
        if found.refreshed:
            store.refresh(spec.suite.name, found.target, now)
    spec.fresh_since = store.refreshes(spec.suite.name)
    spec.notices += [found.problem for found in spec.rechecks if found.problem]
    store.update(run, spec=spec)


def _sample(prepared: Prepared, share: float) -> list[int]:
    """Other cases each time, so that every one has its turn."""
    results = prepared.store.results(prepared.run)
    size = max(FEWEST_CASES, math.ceil(share * results.end))
    return sorted(heapq.nsmallest(size, range(results.end), key=lambda place: draw(prepared.run.id, place)))


def _probe(spec: RunSpec, targets: list[str], **caching: object) -> RunSpec:
    """With no audit, which would give so few cases straight to the strong judge."""
    judges = spec.suite.judges.model_copy(update={"audit": None})
    return RunSpec(
        suite=spec.suite.model_copy(update={"gates": [], "judges": judges}),
        selection=spec.selection.model_copy(update={"targets": targets}),
        fresh_since=spec.fresh_since,
    ).model_copy(update=caching)


def _finding(target: str, before: Summary, after: Summary) -> Recheck:
    old, new = _names(before, target), _names(after, target)
    found = next(
        found
        for found in after.comparisons
        if found.is_whole and found.candidate == target and found.baseline == f"{target}@{before.run_id}"
    )
    worse = [
        test
        for test in (found, found.scores)
        if test and test.p_value is not None and test.p_value < ALPHA and (test.difference or 0) < 0
    ]
    finding = Recheck(target=target, cases=found.cases, cached_as=old, answered_as=new)
    if old and new and old != new:
        cause = f"now answers as {', '.join(new)}, and was cached as {', '.join(old)}"
    elif worse:
        cause = f"did worse when asked again: {change(worse[0])}"
    else:
        rate, cached = after.targets[target], before.targets[target]
        if after.stop_reason or 2 * (rate.total - rate.errored) < cached.total - cached.errored:
            why = after.stop_reason or f"{rate.errored} of {rate.total} trials errored"
            finding.problem = f"{target}'s cached replies could not be checked: {why}"
        return finding
    finding.refreshed, finding.problem = True, f"{target} {cause}; all its cached replies are refreshed"
    return finding


def _names(summary: Summary, target: str) -> list[str]:
    parts = [part for part in summary.usage.parts if (part.role, part.name) == ("target", target)]
    return sorted({name for part in parts for name in part.answered_as})
