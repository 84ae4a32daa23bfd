"""Compares a finished run with the last good one, or a pinned one, and with one a month old.

These comparisons are apart from the run's own gates, so its verdict is the one that `evalfleet run` gives.
"""

from collections.abc import Iterator
from typing import Any

from ...schemas.errors import InputError
from ...schemas.gate import Gate
from ...schemas.run import Run
from ...schemas.schedule import Trend
from ...schemas.summary import GateResult, Summary
from ..reports import wording
from ..reports.wording import scope_name
from ..scheduler.baselines import counterparts_in
from ..scheduler.driver import Placement
from ..scheduler.preparing import comparison
from ..store.landmarks import good_runs, month_old
from ..store.store import Store
from .driving import drive_aside


def trends(store: Store, run: Run, pinned: Run | None, placement: Placement) -> list[Trend]:
    good = [
        earlier
        for earlier in good_runs(store, run.spec.suite.name)
        if earlier.key < run.key and counterparts_in(earlier, run.spec.targets)
    ]
    recent, old = pinned or next(iter(good), None), month_old(good, run.started_at)
    found = [_trend(store, run, recent, "pinned" if pinned else "last good", placement)] if recent else []
    if old and old != recent:
        found.append(_trend(store, run, old, "month old", placement))
    return found


def _trend(store: Store, run: Run, earlier: Run, against: Any, placement: Placement) -> Trend:
    age_days = round((run.started_at - earlier.started_at) / 86_400, 2)
    trend = Trend(against=against, run_id=earlier.id, age_days=age_days, status="no shared cases")
    try:
        with comparison(store, earlier.id, _gated_on_regression(run)) as prepared:
            baseline, results = prepared.run.spec.baseline, store.results(prepared.run)
            sampled = (own := store.summary(run)) and own.weeks
            if not baseline or (baseline.added + baseline.edited == results.end and not sampled):
                return trend
            summary = drive_aside(prepared, run, placement)
    except InputError as error:
        return trend.model_copy(update={"status": "undecided", "reasons": [str(error)]})
    theirs = [found for found in summary.comparisons if found.baseline in baseline.pairs.values()]
    trend.comparisons = [found for found in theirs if found.is_whole]
    paired = {(found.candidate, scope_name(found)) for found in theirs if found.cases + found.unpaired}
    paired |= {(found.candidate, found.scorer) for found in summary.pairwise if found.win_rate is not None}
    gates = [
        gate
        for gate in summary.gates
        if gate.baseline in baseline.pairs.values()
        and paired & {(gate.target, scope_name(gate)), (gate.target, gate.scorer)}
    ]
    gates += _weekly_gates(summary, earlier)
    for gate_status, status in (("failed", "declined"), ("undecided", "undecided"), ("passed", "steady")):
        if found := [gate for gate in gates if gate.status == gate_status]:
            reasons = [f"{gate.target}, {scope_name(gate)}: {gate.reason}" for gate in found]
            reasons = [] if status == "steady" else list(dict.fromkeys(reasons))
            return trend.model_copy(update={"status": status, "reasons": reasons})
    return trend


def _weekly_gates(summary: Summary, earlier: Run) -> Iterator[GateResult]:
    """A sample holds other cases each time, so it is compared unpaired: a recent week pooled with its neighbours.

    One gate answers for both the latest weeks and `earlier`, so a fall counts only if it is from `earlier`.
    """
    trends = {(one.target, scope_name(one)): one for one in summary.trends if earlier.id in one.earlier_runs}
    for gate in summary.gates:
        found = trends.get((gate.target or "", scope_name(gate)))
        if not (found and gate.kind == "weekly"):
            continue
        if gate.status == "failed" and found.finding == "quality fell" and found.quality:
            worst = min(
                (found.quality, *found.segments), key=lambda part: (part.difference >= 0, part.p_value)
            )
            reason = f"{wording.trend(found)}; {worst.segment or 'overall'} {wording.quality_change(worst)}"
            yield gate.model_copy(update={"reason": reason})
        elif gate.status == "failed":
            yield gate.model_copy(update={"status": "passed" if found.quality else "undecided"})
        else:
            yield gate


def _gated_on_regression(run: Run) -> Run:
    """The suite's own `no_regression` gates keep their scope and their `max_drop`."""
    suite = run.spec.suite
    scope = {"target", "dataset", "tag", "scorer", "aspect", "no_regression", "max_drop"}
    own = [Gate(**gate.model_dump(include=scope)) for gate in suite.gates or () if gate.no_regression]
    wide = [gate.max_drop for gate in own if not (gate.tag or gate.scorer or gate.aspect)]
    tolerance = {"max_drop": max(wide)} if wide else {}
    gates = [
        *own,
        *(Gate(target=name, no_regression=True).model_copy(update=tolerance) for name in run.spec.targets),
    ]
    spec = run.spec.model_copy(update={"suite": suite.model_copy(update={"gates": gates})})
    return run.model_copy(update={"spec": spec})
