"""A comparison of two samples that hold different cases, stratum by stratum."""

from collections import Counter
from collections.abc import Iterable, Mapping
from math import erfc, exp, fsum, hypot, lgamma, sqrt
from typing import NamedTuple

from .intervals import Interval
from .weighted import weighted_rate

# How many cases passed each share of their repeats.
Shares = Mapping[float, int]
# With more variance than this, the normal approximation is as good and much quicker.
_COUNTED_VARIANCE = 100
_NEGLIGIBLE = 1e-18


class Stratum(NamedTuple):
    traffic: float
    """In the later sample."""
    before: Shares
    after: Shares


class Change(NamedTuple):
    """After minus before, both at the later sample's mix of traffic."""

    cases: int
    difference: float
    interval: Interval
    p_value: float


def unpaired_change(strata: Iterable[Stratum]) -> Change | None:
    """Direct standardisation, Newcombe's interval and the Cochran-Mantel-Haenszel test.

    Only strata with cases on both sides count; None if there are none.
    """
    shared = [stratum for stratum in strata if _size(stratum.before) and _size(stratum.after)]
    before = weighted_rate(_standardised((one.traffic, one.before) for one in shared))
    after = weighted_rate(_standardised((one.traffic, one.after) for one in shared))
    if not (before and after):
        return None
    difference = round(after.rate - before.rate, 12)
    low = difference - hypot(after.rate - after.interval[0], before.interval[1] - before.rate)
    high = difference + hypot(after.interval[1] - after.rate, before.rate - before.interval[0])
    excess, p_value = _mantel_haenszel(shared)
    # The test weighs strata by their cases, the difference by their traffic. They must agree on the direction.
    p_value = p_value if excess * difference > 0 else 1.0
    return Change(sum(_size(one.after) for one in shared), difference, (low, high), p_value)


def _size(shares: Shares) -> int:
    return sum(shares.values())


def _passes(shares: Shares) -> float:
    return fsum(share * n for share, n in shares.items())


def _standardised(strata: Iterable[tuple[float, Shares]]) -> Counter[tuple[float, float]]:
    cases = Counter[tuple[float, float]]()
    for traffic, shares in strata:
        for share, n in shares.items():
            cases[traffic / _size(shares), share] += n
    return cases


def _mantel_haenszel(strata: list[Stratum]) -> tuple[float, float]:
    """The later sample's passes beyond those expected, and the two-sided p-value."""
    excesses, variances, tables = [], [], []
    for _, before, after in strata:
        both = Counter(before) + Counter(after)
        size, later, mean = both.total(), _size(after), _passes(both) / both.total()
        spread = fsum(n * (share - mean) ** 2 for share, n in both.items()) / (size - 1)
        excesses.append(_passes(after) - later * mean)
        variances.append(spread * later * (size - later) / size)
        tables.append((size, both[1], later) if both.keys() <= {0, 1} else None)
    excess, variance = fsum(excesses), fsum(variances)
    if variance < _NEGLIGIBLE:
        return 0.0, 1.0
    if variance > _COUNTED_VARIANCE or None in tables:
        return excess, erfc(max(0.0, abs(excess) - 0.5) / sqrt(2 * variance))
    # Failures are few where pass rates are high, and the normal tail would then raise false alarms.
    chances, seen = _sum_of_hypergeometrics(sorted(tables)), sum(one.after.get(1, 0) for one in strata)
    tail = fsum(chance for passes, chance in chances.items() if (passes - seen) * excess >= 0)
    return excess, min(1.0, max(2 * tail, _NEGLIGIBLE))


def _sum_of_hypergeometrics(tables: list[tuple[int, int, int]]) -> dict[int, float]:
    total = {0: 1.0}
    for size, passes, drawn in tables:
        ways = _log_ways(size, drawn)
        possible = range(max(0, drawn - size + passes), min(drawn, passes) + 1)
        chances = (
            (k, exp(_log_ways(passes, k) + _log_ways(size - passes, drawn - k) - ways)) for k in possible
        )
        sums: dict[int, float] = {}
        for k, chance in chances:
            for so_far, earlier in total.items() if chance > _NEGLIGIBLE else ():
                sums[so_far + k] = sums.get(so_far + k, 0.0) + chance * earlier
        total = {k: chance for k, chance in sums.items() if chance > _NEGLIGIBLE}
    return total


def _log_ways(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
