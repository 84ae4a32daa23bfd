"""What every interval here shares: its type, its level, and the search for a bound."""

from collections.abc import Callable
from statistics import NormalDist

Interval = tuple[float, float]

ALPHA = 0.05
Z = NormalDist().inv_cdf(1 - ALPHA / 2)


def boundary(holds: Callable[[float], bool], inside: float, outside: float, *, steps: int = 45) -> float:
    """The last point on the way from `inside` to `outside` at which `holds` is true, by bisection.

    Neither end is evaluated, so `holds` may be undefined there.
    """
    for _ in range(steps):
        middle = (inside + outside) / 2
        if middle in (inside, outside):
            break
        if holds(middle):
            inside = middle
        else:
            outside = middle
    return inside
