"""A score interval for the mean of values between -1 and 1."""

from collections import defaultdict
from collections.abc import Mapping
from math import fsum, inf

from .intervals import Interval, Z, boundary

_BINS_PER_UNIT = 1000


def score_interval(values: Mapping[float, int], *, z: float = Z) -> Interval:
    """The means that a score test does not reject. On -1, 0 and 1 this is Tango's interval.

    Each mean is tested with the variance of the likeliest distribution that has it. That distribution
    may put weight on an extreme that was never seen, so the interval is wide enough when values look alike.
    """
    points = _binned(values)
    return _lower_bound(points, z), 0.0 - _lower_bound([(-value, n) for value, n in points], z)


def _lower_bound(points: list[tuple[float, int]], z: float) -> float:
    count = sum(n for _, n in points)
    observed = fsum(value * n for value, n in points) / count

    def plausibility(mean: float) -> float:
        # The likeliest distribution weighs a value by 1 / (1 + tilt * (value - mean)), and the score
        # statistic is count * tilt * (observed - mean). So ask whether the critical tilt is enough.
        tilt = z * z / (count * (observed - mean))
        if tilt * (1 + mean) >= 1 - 1e-12:
            return inf
        return -fsum([n * (gap := value - mean) / (1 + tilt * gap) for value, n in points])

    return boundary(plausibility, observed, -1.0, within=1e-12)


def _binned(values: Mapping[float, int]) -> list[tuple[float, int]]:
    """Close values merged at their mean, so that the search costs the same for any number of them."""
    sums: defaultdict[int, list[float]] = defaultdict(list)
    counts: defaultdict[int, int] = defaultdict(int)
    for value, n in values.items():
        index = round(value * _BINS_PER_UNIT)
        sums[index].append(value * n)
        counts[index] += n
    return [(fsum(sums[index]) / n, n) for index, n in counts.items() if n]
