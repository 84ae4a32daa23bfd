"""What every interval here shares: its type, its level, and the search for a bound."""

from collections.abc import Callable
from math import inf
from statistics import NormalDist

Interval = tuple[float, float]

ALPHA = 0.05
Z = NormalDist().inv_cdf(1 - ALPHA / 2)


def boundary(margin: Callable[[float], float], inside: float, outside: float, *, within: float) -> float:
    """Where `margin` turns negative on the way from `inside` to `outside`, by the Illinois method.

    Neither end is evaluated, so `margin` may be undefined there. It halves the way while a margin is infinite.
    """
    above, below, was_inside = inf, -inf, None
    while abs(outside - inside) > within:
        share = above / (above - below) if above and above - below < inf else 0.5
        least = within / 2 / abs(outside - inside)
        middle = inside + min(max(share, least), 1 - least) * (outside - inside)
        if (found := margin(middle)) >= 0:
            inside, above, below = middle, found, below / 2 if was_inside else below
        else:
            outside, below, above = middle, found, above / 2 if was_inside is False else above
        was_inside = found >= 0
    return inside
