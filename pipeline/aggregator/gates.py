"""Decides each gate.

A gate passes only if it would with every error counted against it, and fails only if it would
with every error counted in its favour.
"""

from collections.abc import Callable, Iterator
from math import fsum
from typing import NamedTuple

from ...schemas.gate import Gate
from ...schemas.review import ReviewEvidence
from ...schemas.run import RunSpec
from ...schemas.summary import GateKind, GateResult
from ..review.gating import kappa_decision, sign_off_decision
from .counts import Counts, Drawn, Pairs, Tally
from .measures import tested_segments
from .regressions import ROUNDING, Decision, paired_decision, weekly_decision
from .scopes import Side, Where, gates_of
from .tally import Tallies
from .trends import Contrast
from .weeks import Reference, Weeks

Shift = Callable[[Side, Where], float]
"""How many more trials would pass, or games be won, under another judge."""
_PASSED, _FAILED = Counts(1, 0, 0, 0), Counts(0, 1, 0, 0)


class Demand(NamedTuple):
    """One condition of a gate, for one dataset and target."""

    gate: Gate
    kind: GateKind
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
            case "weekly":
                return "no regression from earlier weeks"
            case "kappa":
                return f"kappa ≥ {self.gate.min_kappa:g}"
            case "sign-off":
                return "signed off"

    @property
    def sides(self) -> list[Side]:
        if self.pairwise:
            return [(self.target or "", self.baseline)]
        return [(name, None) for name in (self.target, self.baseline) if name]


def decide_gates(
    spec: RunSpec, tallies: Tallies, review: ReviewEvidence | None, weeks: Weeks | None = None
) -> list[GateResult]:
    results = []
    for demand in demands(spec, tallies):
        gate, where, target = demand.gate, demand.where, demand.target or ""
        if not demand.evaluated:
            status, reason = "not evaluated", "none of its cases is in this run"
        elif weeks and demand.kind == "weekly":
            status, reason = decide_weekly(demand, tallies, weeks)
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
                kind=demand.kind,
                baseline=demand.baseline,
                condition=demand.condition,
                status=status,
                reason=reason,
                **where._asdict(),
            )
        )
    return results


def demands(spec: RunSpec, tallies: Tallies) -> Iterator[Demand]:
    for gate in gates_of(spec.suite):
        wanted: dict[GateKind, object] = {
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
            found = [
                one._replace(kind="weekly", baseline=None) if _is_weekly(spec, tallies, one) else one
                for one in found
            ]
            yield from found or [Demand(gate, kind, whole, gate.target, evaluated=False)]


def _is_weekly(spec: RunSpec, tallies: Tallies, demand: Demand) -> bool:
    """A sample is compared in pairs only with another target, or with new answers to all the same cases."""
    target, baseline, where = demand.target or "", demand.baseline, demand.where
    if demand.kind != "regression" or demand.pairwise or where.dataset not in tallies.sampled:
        return False
    if baseline in spec.targets:
        return False
    paired = tallies.pairs.get((baseline or "", target, where), Pairs()).total()
    return "recorded" in spec.suite.targets[target] or paired < tallies.rates[target, where].cases.total()


def _parties(
    spec: RunSpec, gate: Gate, kind: GateKind, *, compares: bool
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
        return _rate_decision(demand, tallies.rates[target, where], ours)
    if baseline is None:
        return "undecided", "there is no earlier run to compare with that is complete and failed no gate"
    pairs = tallies.pairs.get((baseline, target, where), Pairs())
    if demand.kind == "rate":
        games = Tally()
        for (_, counts, weight), times in pairs.items():
            games.cases[counts] += times
            if where.dataset in tallies.sampled:
                games.drawn[Drawn("", (), weight, counts)] += times
        return _rate_decision(demand, games, 2 * ours)
    if gained := round((2 * ours if demand.pairwise else ours - sum(theirs)) / repeats):
        pairs = pairs + Pairs({(_FAILED, _PASSED, 1) if gained > 0 else (_PASSED, _FAILED, 1): abs(gained)})
    segments = {
        part.segment or "": tallies.pairs[baseline, target, part]
        for part in tested_segments(tallies, (baseline, target, where))
    }
    return paired_decision(demand.gate, pairs, segments)


def decide_weekly(
    demand: Demand, tallies: Tallies, weeks: Weeks, gained: Callable[[Reference], int] = lambda reference: 0
) -> Decision:
    """The worst, where there are several references."""
    target, where = demand.target or "", demand.where
    decisions = [
        weekly_decision(demand.gate, Contrast(tallies, target, where, reference, gained(reference)))
        for reference in weeks.references(target, where)
    ]
    return min(decisions, key=lambda one: ("failed", "undecided", "passed").index(one[0]))


def _rate_decision(demand: Demand, tally: Tally, gained: float) -> Decision:
    passed, failed, errored, _ = tally.total
    if not passed + failed + errored:
        return "undecided", "every score was skipped"
    if demand.pairwise:
        seen, errors = f"{passed / 2:.10g} of {(passed + failed) // 2} won, a tie counting half", errored // 2
    else:
        seen, errors = f"{passed} of {passed + failed} passed", errored
    seen += f", and {errors} errored" if errors else ""
    if tally.drawn:
        cases = tally.weighted().items()
        passed, failed, errored = (
            fsum(w * counts[kind] * n for (w, counts), n in cases) for kind in range(3)
        )
        seen += f"; {passed / (passed + failed):.1%} of traffic" if passed + failed else ""
    needed = ((demand.gate.min_rate or 0) - ROUNDING) * (passed + failed + errored) - gained
    if passed >= needed:
        return "passed", seen
    return (
        ("failed", seen) if passed + errored < needed else ("undecided", f"{seen}; the errors could tip it")
    )
