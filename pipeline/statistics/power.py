"""The smallest change that McNemar's exact test would detect."""

from functools import cache, lru_cache
from math import sqrt
from statistics import NormalDist

from .binomial import at_most, probability
from .intervals import ALPHA, Z, boundary
from .significance import mcnemar

POWER = 0.8
# With more changed cases than this, the normal approximation is as good and much quicker.
_SUMMED_CHANGES = 60


@lru_cache(maxsize=1024)
def detectable_change(cases: int, changed: float) -> float | None:
    """The smallest net change in a pass rate found with 80% power, when `changed` of the cases flip.

    A change needs flips to carry it, so their share is taken to be at least the change itself.
    """
    if mcnemar(cases, 0) > ALPHA:
        return None
    power = _exact_power if changed <= _SUMMED_CHANGES else _normal_power

    def spare_power(change: float) -> float:
        return power(cases, max(changed / cases, change), change) - POWER

    ample = min(1.0, (4 * sqrt(changed) + 16) / cases)
    return boundary(spare_power, ample, 0.0, within=ample / 2**16)


def _exact_power(cases: int, flip_rate: float, change: float) -> float:
    dissent_rate = (flip_rate - change) / (2 * flip_rate)
    expected = cases * flip_rate
    reach = 5 * sqrt(expected) + 3
    return sum(
        probability(flips, cases, flip_rate) * at_most(_most_dissent(flips), flips, dissent_rate)
        for flips in range(max(0, int(expected - reach)), min(cases, int(expected + reach)) + 1)
    )


def _normal_power(cases: int, flip_rate: float, change: float) -> float:
    # The exact test asks for about one more net flip than the normal one.
    needed = Z * sqrt(cases * flip_rate) + 1
    return 1 - NormalDist(cases * change, sqrt(cases * (flip_rate - change**2))).cdf(needed)


@cache
def _most_dissent(flips: int) -> int:
    """How many flips may go the other way in a significant result; -1 if none is significant."""
    dissent = int((flips - Z * sqrt(flips)) / 2) + 1
    while dissent >= 0 and mcnemar(max(0, flips - dissent), dissent) > ALPHA:
        dissent -= 1
    return dissent
