"""Pass rates of cases that stand for unequal amounts of traffic."""

from collections.abc import Mapping
from math import fsum
from typing import NamedTuple

from .intervals import Interval
from .rates import wilson_around

# How many cases had each (weight, share of its repeats that passed).
Weighted = Mapping[tuple[float, float], int]


class Estimate(NamedTuple):
    rate: float
    interval: Interval


def weighted_rate(cases: Weighted) -> Estimate | None:
    """Hájek's estimate, with Wilson's interval at the sample size that the weights leave."""
    total = fsum(n * weight for (weight, _), n in cases.items())
    if not total:
        return None
    parts = [(weight / total, share, n) for (weight, share), n in cases.items()]
    rate = fsum(n * weight * share for (weight, share), n in cases.items()) / total
    size = 1 / fsum(n * part**2 for part, _, n in parts)
    # Kish's size alone is too large when the heavy cases are the ones that vary.
    if variance := fsum(n * (part * (share - rate)) ** 2 for part, share, n in parts):
        size = min(size, rate * (1 - rate) / variance) or size
    return Estimate(rate, wilson_around(rate, size))
