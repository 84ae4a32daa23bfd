"""Decides each gate.

A gate passes only if it would with every error counted against it, and fails only if it would
with every error counted in its favour.
"""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from ...schemas.calibration import ReviewEvidence
from ...schemas.gate import Gate
from ...schemas.run import RunSpec
from ...schemas.summary import GateResult, GateStatus
from ..review.gating import kappa_decision, sign_off_decision
from ..statistics.intervals import ALPHA
from ..statistics.paired import holm, paired_test
from .measures import shares, tested_segments
from .scopes import Where, gates_of
from .tally import Counts, Pairs, Tallies, Tally

Decision = tuple[GateStatus, str]
Kind = Literal["rate", "regression", "kappa", "sign-off"]
Side = tuple[str, str | None]
"""A target, and for a pairwise score its rival."""
Shift = Callable[[Side, Where], float]
"""How many more trials would pass, or games be won, under another judge."""
_ROUNDING = 1e-12
_PASSED, _FAILED = Counts(1, 0, 0, 0), Counts(0, 1, 0, 0)


class Demand(NamedTuple):
    """One condition of a gate, for one dataset and target."""

    gate: Gate
    kind: Kind
    where: Where
    target: str | None
    baseline: str | None = None
    pairwise: bool = False
    evaluated: bool = True

    @property
    def condition(self) -> str:
        match self.kind:
            case "rate":
                name = "pass rate" if self.gate.min_win_rate is None else "win rate"
                against = f" against {self.baseline}" if self.baseline else ""
                return f"{name} ≥ {(self.gate.min_rate or 0) * 100:g}%{against}"
            case "regression":
                return f"no regression from {self.baseline}" if self.baseline else "no regression"
            case "kappa":
                return f"kappa ≥ {self.gate.min_kappa:g}"
            case "sign-off":
                return "signed off"

    @property
    def sides(self) -> list[Side]:
        if self.pairwise:
            return [(self.target or "", self.baseline)]
        return [(name, None) for name in (self.target, self.baseline) if name]


def decide_gates(spec: RunSpec, tallies: Tallies, review: ReviewEvidence | None) -> list[GateResult]:
    results = []
    for demand in demands(spec, tallies):
        gate, where, target = demand.gate, demand.where, demand.target or ""
        if not demand.evaluated:
            status, reason = "not evaluated", "none of its cases is in this run"
        elif demand.kind == "kappa":
            scope = {"dataset": where.dataset, "tag": where.tag, "target": gate.target}
            status, reason = kappa_decision(review, where.scorer or "", gate.min_kappa or 0, **scope)
        elif demand.kind == "sign-off":
            trials = sum(tallies.rates[target, where].total[:3])
            scope = {"dataset": where.dataset, "tag": where.tag, "scorer": where.scorer}
            status, reason = sign_off_decision(review, target, trials, **scope)
        else:
            status, reason = decide(demand, tallies, spec.suite.repeats)
        results.append(
            GateResult(
                target=demand.target,
                condition=demand.condition,
                status=status,
                reason=reason,
                **where._asdict(),
            )
        )
    return results


def demands(spec: RunSpec, tallies: Tallies) -> Iterator[Demand]:
    for gate in gates_of(spec.suite):
        wanted: dict[Kind, object] = {
            "rate": gate.min_rate is not None,
            "regression": gate.no_regression,
            "kappa": gate.min_kappa,
            "sign-off": gate.signed_off,
        }
        datasets = [gate.dataset] if gate.dataset else list(spec.suite.datasets)
        whole = Where(gate.dataset, gate.tag, gate.scorer, gate.aspect)
        scopes = [where for name in datasets if (where := whole._replace(dataset=name)) in tallies.scopes]
        for kind in filter(wanted.get, wanted):
            pairwise = gate.scorer in tallies.pairwise
            found = [
                Demand(gate, kind, where, *parties, pairwise)
                for where in scopes
                for parties in _parties(spec, gate, kind, compares=pairwise or kind == "regression")
            ]
            yield from found or [Demand(gate, kind, whole, gate.target, evaluated=False)]


def _parties(
    spec: RunSpec, gate: Gate, kind: Kind, *, compares: bool
) -> Iterator[tuple[str | None, str | None]]:
    named = [name for name in spec.targets if gate.target in (None, name)]
    if kind == "kappa":  # it measures the judge, whichever target wrote the outputs
        yield from [(gate.target, None)] if named else ()
        return
    for target in named:
        baselines = [baseline for baseline, candidate in spec.pairs if compares and candidate == target]
        yield from ((target, baseline) for baseline in baselines)
        if not baselines and (gate.target or target != spec.reference):
            yield target, None


def decide(demand: Demand, tallies: Tallies, repeats: int, shift: Shift = lambda side, where: 0) -> Decision:
    """A condition on a rate, or against a regression."""
    target, baseline, where = demand.target or "", demand.baseline, demand.where
    ours, *theirs = [shift(side, where) for side in demand.sides]
    if demand.kind == "rate" and not demand.pairwise:
        return _rate_decision(demand, tallies.rates[target, where].total, ours)
    if baseline is None:
        return "undecided", "there is no earlier run to compare with"
    pairs = tallies.pairs.get((baseline, target, where), Pairs())
    if demand.kind == "rate":
        games = Tally()
        for (_, counts), times in pairs.items():
            games.cases[counts] += times
        return _rate_decision(demand, games.total, 2 * ours)
    if gained := round((2 * ours if demand.pairwise else ours - sum(theirs)) / repeats):
        pairs = pairs + Pairs({(_FAILED, _PASSED) if gained > 0 else (_PASSED, _FAILED): abs(gained)})
    segments = {
        part.segment or "": tallies.pairs[baseline, target, part]
        for part in tested_segments(tallies, (baseline, target, where))
    }
    return _regression_decision(demand.gate, pairs, segments)


def _rate_decision(demand: Demand, counts: Counts, gained: float) -> Decision:
    passed, failed, errored, _ = counts
    if not passed + failed + errored:
        return "undecided", "every score was skipped"
    needed = ((demand.gate.min_rate or 0) - _ROUNDING) * (passed + failed + errored) - gained
    if demand.pairwise:
        seen, errors = f"{passed / 2:.10g} of {(passed + failed) // 2} won, a tie counting half", errored // 2
    else:
        seen, errors = f"{passed} of {passed + failed} passed", errored
    seen += f", and {errors} errored" if errors else ""
    if passed >= needed:
        return "passed", seen
    return (
        ("failed", seen) if passed + errored < needed else ("undecided", f"{seen}; the errors could tip it")
    )


class _Change(NamedTuple):
    cases: int
    difference: float
    p_value: float
    segment: str | None = None

    @property
    def is_significant_drop(self) -> bool:
        return self.difference < 0 and self.p_value < ALPHA

    def __str__(self) -> str:
        figures = f"{self.difference * 100:+.1f} points over {self.cases} cases"
        if self.segment:
            return f"{figures} in {self.segment} (p = {self.p_value:.2g} after Holm's correction)"
        return f"{figures} (p = {self.p_value:.2g})"


def _regression_decision(gate: Gate, pairs: Pairs, segments: dict[str, Pairs]) -> Decision:
    """Tests are two-sided and only drops count, so the whole and the segments each risk 2.5% false alarms."""

    def change(pairs: Pairs, in_favour: bool, segment: str | None = None) -> _Change:
        found = shares(
            pairs,
            lambda baseline: baseline.share_if(errors_pass=not in_favour),
            lambda candidate: candidate.share_if(errors_pass=in_favour),
        )
        return _Change(found.total(), *paired_test(found), segment)

    def clearest_drop(whole: _Change, in_favour: bool) -> _Change | None:
        if whole.is_significant_drop:
            return whole
        parts = [change(part, in_favour, name) for name, part in segments.items()]
        adjusted = holm([part.p_value for part in parts])
        parts = [part._replace(p_value=p_value) for part, p_value in zip(parts, adjusted, strict=True)]
        return min(
            (part for part in parts if part.is_significant_drop), key=lambda p: p.p_value, default=None
        )

    worst, best = change(pairs, in_favour=False), change(pairs, in_favour=True)
    if not worst.cases:
        return "undecided", "no case has a score on both sides"
    if drop := clearest_drop(best, in_favour=True):
        return "failed", f"a significant drop: {drop}"
    possible_drop = None if worst == best else clearest_drop(worst, in_favour=False)
    if not possible_drop and -worst.difference <= gate.max_drop + _ROUNDING:
        return "passed", str(worst) + ("" if worst == best else ", with errors counted against it")
    if worst != best:
        return "undecided", f"errors could tip it: at worst {possible_drop or worst}"
    return "undecided", f"too few cases to tell: {worst}"
