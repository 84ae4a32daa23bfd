"""A comparison of two targets on the same cases."""

from collections import Counter
from collections.abc import Mapping
from math import fsum
from typing import NamedTuple

from .intervals import ALPHA, Interval
from .means import score_interval
from .power import detectable_change
from .significance import sign_flip

# How many cases had each (baseline, candidate), both from 0 to 1. A third number is the case's weight.
Paired = Mapping[tuple[float, ...], int]

# Changes are counted in whole parts of this, so that 1 - 2/3 equals 1/3 and rounding noise is no change.
# Every number up to 16 divides it.
_PARTS = 720_720 * 10_000


class Difference(NamedTuple):
    """Candidate minus baseline. `detectable` is the smallest change found with 80% power at 5%."""

    cases: int
    improved: int
    regressed: int
    difference: float
    interval: Interval
    p_value: float
    detectable: float | None


def paired_difference(pairs: Paired) -> Difference | None:
    """None when there are no cases.

    The test flips signs and the interval inverts a score test: on passes and failures,
    these are McNemar's exact test and Tango's interval.
    """
    changes, scale = _changes(pairs)
    cases = changes.total()
    if not cases:
        return None
    p_value = sign_flip(changes)
    low, high = score_interval({change / _PARTS: n for change, n in changes.items()})
    if p_value > ALPHA:
        # The exact test is the stricter one: the interval must not claim a change that it does not.
        low, high = min(low, 0.0), max(high, 0.0)
    return Difference(
        cases=cases,
        improved=sum(n for change, n in changes.items() if change > 0),
        regressed=sum(n for change, n in changes.items() if change < 0),
        difference=_mean(changes) * scale,
        interval=(max(-1.0, low * scale), min(1.0, high * scale)),
        p_value=p_value,
        detectable=(least := _detectable(changes)) and min(1.0, least * scale),
    )


def paired_test(pairs: Paired) -> tuple[float, float]:
    """The mean change and its p-value alone, which are much quicker to find. No cases show no change."""
    changes, scale = _changes(pairs)
    return _mean(changes) * scale if changes.total() else 0.0, sign_flip(changes)


def _mean(changes: Counter[int]) -> float:
    return sum(change * n for change, n in changes.items()) / (changes.total() * _PARTS)


def _changes(pairs: Paired) -> tuple[Counter[int], float]:
    """Each change times its share of the largest weight, and the factor that makes their mean the weighted one."""
    weights = {pair: pair[2] if len(pair) > 2 else 1 for pair, n in pairs.items() if n}
    heaviest, changes = max(weights.values(), default=1), Counter[int]()
    for pair, weight in weights.items():
        if not (0 <= pair[0] <= 1 and 0 <= pair[1] <= 1):
            raise ValueError(f"paired values must be between 0 and 1, got {pair[0]} and {pair[1]}")
        changes[round((pair[1] - pair[0]) * (weight / heaviest) * _PARTS)] += pairs[pair]
    total = fsum(weight / heaviest * pairs[pair] for pair, weight in weights.items())
    return changes, changes.total() / total if total else 1


def _detectable(changes: Counter[int]) -> float | None:
    movement = sum(abs(change) * n for change, n in changes.items())
    if not movement:
        return detectable_change(changes.total(), 0)
    # Graded changes count as flips of one size, with the same total movement and the same variance.
    squares = sum(change**2 * n for change, n in changes.items())
    flips = detectable_change(changes.total(), movement**2 / squares)
    return None if flips is None else flips * (squares / (movement * _PARTS))
