"""From tallies to rates and comparisons."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache

from ...schemas.summary import Comparison, Rate, Reliability
from ..statistics.changes import Changes
from ..statistics.paired import Difference, paired_difference
from ..statistics.rates import clustered_standard_error, pass_all, pass_any, rate_interval
from ..statistics.significance import holm
from ..statistics.weighted import Estimate, weighted_rate
from .counts import Counts, Pairs, Tally
from .scopes import Where
from .tally import Meeting, Tallies

Share = Callable[[Counts], float | None]
Shares = Counter[tuple[float, ...]]
FEWEST_TESTABLE = 6  # cases; no change in fewer is significant
_LARGEST_K = 10


def rate(tally: Tally) -> Rate:
    total = tally.total
    estimate = _traffic_rate(tally) if tally.drawn else None
    return Rate(
        total=sum(total),
        **total._asdict(),
        pass_rate=estimate.rate if estimate else total.share,
        interval=estimate.interval if estimate else rate_interval(_decided(tally)),
        weighted=bool(tally.drawn),
        mean=round(tally.value_sum / tally.values, 12) if tally.values else None,
        minimum=tally.minimum if tally.values else None,
    )


def _traffic_rate(tally: Tally) -> Estimate | None:
    cases = Counter[tuple[float, float]]()
    for (weight, counts), times in tally.weighted().items():
        if counts.share is not None:
            cases[weight * (counts.passed + counts.failed), counts.share] += times
    return weighted_rate(cases)


def reliability(tally: Tally, repeats: int, flaky_cases: list[str]) -> Reliability:
    cases = _decided(tally)
    ks = sorted({*range(1, min(repeats, _LARGEST_K) + 1), repeats})
    return Reliability(
        standard_error=clustered_standard_error(cases),
        pass_at={k: chance for k in ks if (chance := pass_any(cases, k)) is not None},
        pass_all={k: chance for k in ks if (chance := pass_all(cases, k)) is not None},
        flaky=sum(times for case, times in cases.items() if all(case)),
        flaky_cases=flaky_cases,
    )


def _decided(tally: Tally) -> Counter[tuple[int, int]]:
    decided: Counter[tuple[int, int]] = Counter()
    for counts, times in tally.cases.items():
        if counts.passed or counts.failed:
            decided[counts.passed, counts.failed] += times
    return decided


def shares(pairs: Pairs, baseline_share: Share, candidate_share: Share) -> Shares:
    """Paired by case: a case's repeats make one value."""
    found = Shares()
    for (baseline, candidate, weight), times in pairs.items():
        before, after = baseline_share(baseline), candidate_share(candidate)
        if before is not None and after is not None:
            found[before, after, weight] += times
    return found


def difference(pairs: Pairs) -> Difference | None:
    return _difference(frozenset(shares(pairs, lambda old: old.share, lambda new: new.share).items()))


@lru_cache(maxsize=1024)
def _difference(items: frozenset[tuple[tuple[float, ...], int]]) -> Difference | None:
    return paired_difference(dict(sorted(items)))


def comparison(tallies: Tallies, meeting: Meeting) -> Comparison:
    (baseline, candidate, where), pairs = meeting, tallies.pairs.get(meeting, Pairs())
    found = difference(pairs)
    figures = (
        found._asdict()
        if found
        else dict.fromkeys(Difference._fields) | {"cases": 0, "improved": 0, "regressed": 0}
    )
    unpaired = pairs.total() - (found.cases if found else 0)
    graded = _graded(tallies.changes[meeting], pairs) if meeting in tallies.changes else None
    return Comparison.model_validate(
        {"baseline": baseline, "candidate": candidate, "unpaired": unpaired, **where._asdict(), **figures}
        | {"scores": graded and graded._asdict()}
    )


def _graded(changes: Changes, pairs: Pairs) -> Difference | None:
    """None where the scores say no more than the passes do. Like mean scores, it gives no case a weight."""
    counted, passes = changes.counted(), Counter[float]()
    for (before, after, _), n in shares(pairs, lambda old: old.share, lambda new: new.share).items():
        passes[round(after - before, 9)] += n
    for change, n in counted.items():
        passes[round(change, 9)] -= n
    if not any(passes.values()):
        return None
    return _difference(frozenset(((max(-by, 0), max(by, 0)), n) for by, n in counted.items()))


def tested_segments(tallies: Tallies, meeting: Meeting) -> Iterator[Where]:
    """Those that could show a change which the whole does not. Others would only blunt Holm's method."""
    baseline, candidate, whole = meeting
    cases = tallies.pairs.get(meeting, Pairs()).total()
    for where in sorted(tallies.segments.get(whole, ()), key=lambda where: where.segment or ""):
        if FEWEST_TESTABLE <= tallies.pairs.get((baseline, candidate, where), Pairs()).total() < cases:
            yield where


def segment_comparisons(tallies: Tallies, meeting: Meeting) -> list[Comparison]:
    found = [comparison(tallies, (*meeting[:2], where)) for where in tested_segments(tallies, meeting)]
    p_values = [1.0 if item.p_value is None else item.p_value for item in found]
    for item, adjusted in zip(found, holm(p_values), strict=True):
        item.adjusted_p_value = adjusted
    return found
