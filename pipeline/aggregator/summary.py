"""The summary of a run, and its verdict."""

from collections import Counter

from ...schemas.run import Run
from ...schemas.summary import GateResult, Rate, Slice, Summary, Verdict
from ..store.results import Results
from .examples import Examples
from .gates import decide_gates
from .measures import comparison, rate
from .tally import Tallies, Where
from .usage import total_usage

_BASELINE_ERROR_SHARE = 0.01


def summarize(results: Results) -> Summary:
    run, spec = results.run, results.run.spec
    tallies, examples = Tallies(spec), Examples(spec)
    for pattern in results.patterns():
        tallies.add(pattern)
        examples.add(pattern)
    targets = {name: rate(tallies.rates[name, Where()]) for name in spec.targets}
    gates = decide_gates(spec, tallies)
    usage = total_usage(results.spend())
    status, headline = _verdict(run, targets, gates)
    scopes = sorted({where for _, where in tallies.rates}, key=_broadest_first)
    return Summary(
        run_id=run.id,
        suite=spec.suite.name,
        status=status,
        headline=headline,
        simulated=results.simulated,
        started_at=run.started_at,
        finished_at=run.finished_at,
        stop_reason=run.stop_reason,
        targets=targets,
        gates=gates,
        comparisons=[
            comparison(*pair, where, tallies.pairs[*pair, where])
            for where in scopes
            for pair in spec.pairs
            if where == Where() or (*pair, where) in tallies.pairs
        ],
        slices=[
            Slice(target=name, **where._asdict(), **vars(rate(tallies.rates[name, where])))
            for where in scopes
            for name in (*spec.borrowed, *spec.targets)
            if (name, where) in tallies.rates
        ],
        baseline=spec.baseline,
        usage=usage,
        examples=examples.chosen(results),
    )


def is_sound(summary: Summary) -> bool:
    """Fit to be a later run's baseline. A large run is seldom free of errors, so a few are allowed."""
    few_errors = all(rate.errored <= _BASELINE_ERROR_SHARE * rate.total for rate in summary.targets.values())
    return few_errors and summary.stop_reason is None and summary.status != "failed"


def _broadest_first(where: Where) -> tuple[object, ...]:
    return (*(part is not None for part in reversed(where)), *(part or "" for part in where))


def _verdict(run: Run, targets: dict[str, Rate], gates: list[GateResult]) -> tuple[Verdict, str]:
    statuses = Counter(gate.status for gate in gates)
    evaluated = len(gates) - statuses["not evaluated"]
    total, errored = (
        sum(rate.total for rate in targets.values()),
        sum(rate.errored for rate in targets.values()),
    )
    scored = f"{total - errored} of {total} scored"
    gap = f"; {scored}" if errored else ""
    of_gates = f"of {evaluated} gate{'' if evaluated == 1 else 's'}"
    if statuses["failed"]:
        return "failed", f"{statuses['failed']} {of_gates} failed{gap}"
    if run.stop_reason:
        return "incomplete", f"stopped with {scored}"
    if statuses["undecided"]:
        return "incomplete", f"{statuses['undecided']} {of_gates} undecided{gap}"
    if gates and not evaluated:
        return "incomplete", "no gate applies to the selected cases"
    if not gates:
        return ("incomplete", scored) if errored else ("passed", f"{scored}; the suite has no gates")
    return "passed", f"{evaluated} {of_gates} passed{gap}"
