"""From tallies to rates and comparisons."""

from collections import Counter
from collections.abc import Callable

from ...schemas.summary import Comparison, Rate
from ..statistics.paired import Difference, paired_difference
from ..statistics.rates import rate_interval
from .tally import Counts, Pairs, Tally, Where

Share = Callable[[Counts], float | None]


def rate(tally: Tally) -> Rate:
    total = tally.total
    decided: Counter[tuple[int, int]] = Counter()
    for counts, times in tally.cases.items():
        if counts.passed or counts.failed:
            decided[counts.passed, counts.failed] += times
    return Rate(
        total=sum(total),
        **total._asdict(),
        pass_rate=total.share,
        interval=rate_interval(decided),
        mean=round(tally.value_sum / tally.values, 12) if tally.values else None,
        minimum=tally.minimum,
    )


def difference(pairs: Pairs, baseline_share: Share, candidate_share: Share) -> Difference | None:
    """Paired by case: a case's repeats make one value."""
    shares: Counter[tuple[float, float]] = Counter()
    for (baseline, candidate), times in pairs.items():
        before, after = baseline_share(baseline), candidate_share(candidate)
        if before is not None and after is not None:
            shares[before, after] += times
    return paired_difference(shares)


def comparison(baseline: str, candidate: str, where: Where, pairs: Pairs) -> Comparison:
    found = difference(pairs, lambda counts: counts.share, lambda counts: counts.share)
    figures = (
        found._asdict()
        if found
        else dict.fromkeys(Difference._fields) | {"cases": 0, "improved": 0, "regressed": 0}
    )
    unpaired = pairs.total() - (found.cases if found else 0)
    return Comparison.model_validate(
        {"baseline": baseline, "candidate": candidate, "unpaired": unpaired, **where._asdict(), **figures}
    )
