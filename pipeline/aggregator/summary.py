"""The summary of a run, and its verdict."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ...schemas.run import Run, RunSpec
from ...schemas.summary import GateResult, Rate, Slice, Summary, Trend, Verdict
from ...schemas.trial import Layer
from ...workers.kinds import scorer_kind
from ..review.gating import review_evidence
from ..store.results import Results
from .audit import Audits, distrusted
from .audit_figures import audit_figures
from .contests import Contests
from .examples import Examples, Flaky
from .gates import decide_gates, demands
from .groups import GroupKey
from .measures import comparison, rate, reliability, segment_comparisons
from .notices import Lengths, family_notices
from .scopes import Where
from .tally import Tallies
from .trends import Contrast
from .usage import total_usage
from .weeks import Weeks

_BASELINE_ERROR_SHARE = 0.01


def summarize(results: Results) -> Summary:
    run, spec = results.run, results.run.spec
    examples, flaky, lengths = Examples(spec), Flaky(spec), Lengths(spec)
    audits, contests = Audits(spec), Contests(spec)
    tallies = Tallies(spec, results.tables(), flaky, lengths, audits, contests, on_trials=examples.add)
    weeks = Weeks(results, tallies, audits.groups)
    vouched, review, unfinished = tallies, review_evidence(results), audits.unfinished(tallies, weeks)
    if unfinished:
        vouched = Tallies(spec, (distrusted(table, unfinished) for table in results.tables()))
    gates = decide_gates(spec, vouched, review, weeks)
    targets = {name: rate(tallies.rates[name, Where()]) for name in spec.targets}
    usage = total_usage(results.spend())
    pairwise = list(contests.results(tallies))
    status, headline = _verdict(run, targets, gates, unfinished, sum(contest.errored for contest in pairwise))
    scopes = sorted(tallies.scopes, key=_broadest_first)
    datasets = list(map(Where, spec.suite.datasets))
    judged = any(group.verdicts for group in audits.groups.values())
    return Summary(
        run_id=run.id,
        suite=spec.suite.name,
        goal=spec.suite.goal,
        status=status,
        headline=headline,
        simulated=results.simulated,
        started_at=run.started_at,
        finished_at=run.finished_at,
        stop_reason=run.stop_reason,
        selection=spec.selection,
        targets=targets,
        gates=gates,
        comparisons=[
            comparison(tallies, (*pair, where))
            for where in scopes
            for pair in spec.pairs
            if (*pair, where) in tallies.pairs or (where == Where() and not tallies.sampled)
        ],
        slices=list(_slices(spec, tallies, scopes)),
        baseline=spec.baseline,
        usage=usage,
        examples=examples.chosen(results),
        segments=list(
            _slices(spec, tallies, (part for whole in datasets for part in _parts(tallies, whole)))
        ),
        segment_comparisons=[
            found
            for whole in datasets
            for pair in spec.pairs
            for found in segment_comparisons(tallies, (*pair, whole))
        ],
        repeats={
            name: reliability(tallies.rates[name, Where()], spec.suite.repeats, cases)
            for name, cases in flaky.named(results).items()
        },
        pairwise=pairwise,
        ratings=list(contests.ratings()),
        audits=list(audit_figures(spec, audits.groups, unfinished, usage.parts)),
        notices=[
            *contests.notices(pairwise),
            *lengths.notices(),
            *(family_notices(spec) if judged else ()),
            *spec.notices,
        ],
        review=review,
        weeks=list(weeks.own.values()),
        trends=list(_trends(spec, tallies, weeks)),
    )


def _trends(spec: RunSpec, tallies: Tallies, weeks: Weeks) -> Iterator[Trend]:
    """Of each sample as a whole, and of the parts that gates compare."""
    wholes = [(target, Where(dataset)) for dataset in weeks.own for target in spec.targets]
    gated = [(one.target or "", one.where) for one in demands(spec, tallies) if one.kind == "weekly"]
    for target, where in dict.fromkeys(wholes + gated):
        for reference in weeks.references(target, where):
            yield Contrast(tallies, target, where, reference).trend()


def is_sound(summary: Summary) -> bool:
    """Fit to be a later run's baseline. A large run is seldom free of errors, so a few are allowed."""
    few_errors = all(rate.errored <= _BASELINE_ERROR_SHARE * rate.total for rate in summary.targets.values())
    audited = all(audit.status != "unfinished" for audit in summary.audits)
    return few_errors and audited and summary.stop_reason is None and summary.status != "failed"


def _broadest_first(where: Where) -> tuple[object, ...]:
    return (*(part is not None for part in reversed(where)), *(part or "" for part in where))


def _parts(tallies: Tallies, whole: Where) -> list[Where]:
    return sorted(tallies.segments.get(whole, ()), key=_broadest_first)


def _slices(spec: RunSpec, tallies: Tallies, scopes: Iterable[Where]) -> Iterator[Slice]:
    layers: dict[str, Layer | None] = {
        name: scorer_kind(settings["type"]).layer for name, settings in spec.suite.scorers.items()
    }
    for where in scopes:
        for name in (*spec.borrowed, *spec.targets):
            if tally := tallies.rates.get((name, where)):
                yield Slice(
                    target=name, layer=layers.get(where.scorer or ""), **where._asdict(), **vars(rate(tally))
                )


def _verdict(
    run: Run, targets: dict[str, Rate], gates: list[GateResult], unaudited: set[GroupKey], errored_games: int
) -> tuple[Verdict, str]:
    statuses = Counter(gate.status for gate in gates)
    evaluated = len(gates) - statuses["not evaluated"]
    total, errored = (
        sum(rate.total for rate in targets.values()),
        sum(rate.errored for rate in targets.values()),
    )
    scored = f"{total - errored} of {total} scored"
    gap = f"; {scored}" if errored else ""
    if unaudited:
        gap += f"; the audit of {', '.join(sorted({scorer for _, scorer in unaudited}))} is unfinished"
    of_gates = f"of {evaluated} gate{'' if evaluated == 1 else 's'}"
    if statuses["failed"]:
        return "failed", f"{statuses['failed']} {of_gates} failed{gap}"
    if run.stop_reason:
        return "incomplete", f"stopped with {scored}"
    if statuses["undecided"]:
        return "incomplete", f"{statuses['undecided']} {of_gates} undecided{gap}"
    if gates and not evaluated:
        return "incomplete", "no gate applies to the selected cases"
    if gates:
        return "passed", f"{evaluated} {of_gates} passed{gap}"
    if errored or unaudited:
        return "incomplete", gap.removeprefix("; ")
    if errored_games:
        return "incomplete", f"{errored_games} pairwise verdicts errored"
    return "passed", f"{scored}; the suite has no gates"
