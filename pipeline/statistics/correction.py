"""A pass rate corrected for a judge's errors, from a random sample whose true verdicts are known."""

from collections.abc import Mapping
from math import ceil, floor, hypot
from typing import NamedTuple

from .intervals import Interval
from .rates import wilson_around

# The Poisson means at which 1, 2 or 3 events or more have a 5% chance. Wilson's bound is too high there.
_RARE_EVENT_BOUNDS = {1: 0.051293, 2: 0.355362, 3: 0.817691}


class Corrected(NamedTuple):
    """`interval` is for these very cases, had all been checked, and shrinks to a point when all are.

    `population_interval` also allows for the draw of the cases, as a plain pass rate's interval does.
    """

    rate: float
    interval: Interval
    population_interval: Interval


class _Passes(NamedTuple):
    """True passes among a group of cases: the estimate, and how far the interval reaches each way."""

    estimate: float
    below: float
    above: float


def corrected_rate(
    judged: tuple[int, int], sample: Mapping[tuple[bool, bool], int], known: tuple[int, int] = (0, 0)
) -> Corrected | None:
    """The prediction-powered pass rate, post-stratified by the judge's verdict.

    `judged` is the judge's (passed, failed), sampled cases included. `sample` counts the (judge, truth)
    verdicts of a simple random sample of them. `known` is the true (passed, failed) of any further cases.
    None if there are no cases, or judged cases and no sample.
    """
    if min(*judged, *known, *sample.values()) < 0:
        raise ValueError("counts cannot be negative")
    total = sum(judged) + sum(known)
    if not total or (sum(judged) and not any(sample.values())):
        return None
    groups = [
        _true_passes(verdict, size, sample.get((verdict, True), 0), sample.get((verdict, False), 0))
        for verdict, size in zip((True, False), judged, strict=True)
    ]
    passes = known[0] + sum(group.estimate for group in groups)
    below, above = hypot(*(group.below for group in groups)), hypot(*(group.above for group in groups))

    # Passes come in whole cases, and no interval can dispute a verdict that was checked.
    fewest = known[0] + sum(n for (_, truth), n in sample.items() if truth)
    most = fewest + sum(judged) - sum(sample.values())
    interval = (max(fewest, floor(passes - below)) / total, min(most, ceil(passes + above)) / total)

    rate = passes / total
    low, high = wilson_around(rate, total)
    population_interval = (
        max(0.0, min(interval[0], rate - hypot(below / total, rate - low))),
        min(1.0, max(interval[1], rate + hypot(above / total, high - rate))),
    )
    return Corrected(rate, interval, population_interval)


def _true_passes(verdict: bool, size: int, passed: int, failed: int) -> _Passes:
    checked = passed + failed
    if checked > size:
        kind = "passes" if verdict else "failures"
        raise ValueError(f"the sample holds {checked} of the judge's {kind}, but `judged` has only {size}")
    if checked == size:
        return _Passes(passed, 0, 0)
    if not checked:
        # With no evidence the judge's word stands, and any number of these cases could be wrong.
        return _Passes(size, size, 0) if verdict else _Passes(0, 0, size)
    share = passed / checked
    worth = checked * (size - 1) / (size - checked)  # the finite population correction
    low, high = wilson_around(share, worth)
    if passed in _RARE_EVENT_BOUNDS:
        low = min(low, _RARE_EVENT_BOUNDS[passed] / checked)
    if failed in _RARE_EVENT_BOUNDS:
        high = max(high, 1 - _RARE_EVENT_BOUNDS[failed] / checked)
    return _Passes(size * share, size * (share - low), size * (high - share))
