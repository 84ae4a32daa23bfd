"""Decides each gate.

A gate passes only if it would with every error counted against it, and fails only if it would
with every error counted in its favour.
"""

from collections.abc import Iterator

from ...schemas.gate import Gate
from ...schemas.run import RunSpec
from ...schemas.summary import GateResult, GateStatus
from ..statistics.intervals import ALPHA
from ..statistics.paired import Difference
from .measures import difference
from .tally import Counts, Pairs, Tallies, Where

Decision = tuple[GateStatus, str]
_ROUNDING = 1e-12


def decide_gates(spec: RunSpec, tallies: Tallies) -> list[GateResult]:
    gates = [Gate(min_pass_rate=1)] if spec.suite.gates is None else spec.suite.gates
    return [result for gate in gates for result in _decide(gate, spec, tallies)]


def _decide(gate: Gate, spec: RunSpec, tallies: Tallies) -> Iterator[GateResult]:
    named = [name for name in spec.targets if gate.target in (None, name)]
    gated = [name for name in named if gate.target or name != spec.reference]
    datasets = [gate.dataset] if gate.dataset else list(spec.suite.datasets)
    scopes = [Where(dataset, gate.tag, gate.scorer) for dataset in datasets]
    scopes = [where for where in scopes if (spec.targets[0], where) in tallies.rates]
    rate_condition = f"pass rate ≥ {(gate.min_pass_rate or 0) * 100:g}%"

    def result(target: str | None, where: Where, condition: str, decision: Decision) -> GateResult:
        return GateResult(
            target=target, condition=condition, status=decision[0], reason=decision[1], **where._asdict()
        )

    if not (gated and scopes):
        condition = "no regression" if gate.min_pass_rate is None else rate_condition
        where = Where(gate.dataset, gate.tag, gate.scorer)
        yield result(gate.target, where, condition, ("not evaluated", "none of its cases is in this run"))
    for where in scopes:
        for target in gated if gate.min_pass_rate is not None else ():
            yield result(
                target, where, rate_condition, _rate_decision(gate, tallies.rates[target, where].total)
            )
        for target in named if gate.no_regression else ():
            baselines = [baseline for baseline, candidate in spec.pairs if candidate == target]
            for baseline in baselines:
                decision = _regression_decision(gate, tallies.pairs.get((baseline, target, where), Pairs()))
                yield result(target, where, f"no regression from {baseline}", decision)
            if target in gated and not baselines:
                yield result(
                    target, where, "no regression", ("undecided", "there is no earlier run to compare with")
                )


def _rate_decision(gate: Gate, counts: Counts) -> Decision:
    needed = (gate.min_pass_rate or 0) - _ROUNDING
    worst, best = counts.share_if(errors_pass=False), counts.share_if(errors_pass=True)
    if worst is None or best is None:
        return "undecided", "every score was skipped"
    errors = f", and {counts.errored} errored" if counts.errored else ""
    seen = f"{counts.passed} of {counts.passed + counts.failed} passed{errors}"
    if worst >= needed:
        return "passed", seen
    return ("failed", seen) if best < needed else ("undecided", f"{seen}; the errors could tip it")


def _regression_decision(gate: Gate, pairs: Pairs) -> Decision:
    def with_errors(*, in_favour: bool) -> Difference | None:
        return difference(
            pairs,
            lambda baseline: baseline.share_if(errors_pass=not in_favour),
            lambda candidate: candidate.share_if(errors_pass=in_favour),
        )

    worst, best = with_errors(in_favour=False), with_errors(in_favour=True)
    if worst is None or best is None:
        return "undecided", "no case has a score on both sides"
    if _is_significant_drop(best):
        return "failed", f"a significant drop: {_described(best)}"
    if not _is_significant_drop(worst) and -worst.difference <= gate.max_drop + _ROUNDING:
        return "passed", _described(worst) + ("" if worst == best else ", with errors counted against it")
    if worst != best:
        return "undecided", f"errors could tip it: at worst {_described(worst)}"
    return "undecided", f"too few cases to tell: {_described(worst)}"


def _is_significant_drop(found: Difference) -> bool:
    return found.difference < 0 and found.p_value < ALPHA


def _described(found: Difference) -> str:
    return f"{found.difference * 100:+.1f} points over {found.cases} cases (p = {found.p_value:.2g})"
