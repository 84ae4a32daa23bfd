"""Weighted rates and unpaired changes, with a small run of benchmarks/weeks.py."""

import runpy
from math import comb
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalfleet.pipeline.statistics.rates import wilson
from evalfleet.pipeline.statistics.unpaired import Stratum, unpaired_change
from evalfleet.pipeline.statistics.weighted import weighted_rate

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/weeks.py"))
SHARES = st.dictionaries(st.sampled_from([0.0, 0.5, 1.0]), st.integers(1, 40), min_size=1)
STRATA = st.lists(st.builds(Stratum, st.floats(1, 1000), SHARES, SHARES), min_size=1, max_size=5)


def test_equal_weights_give_wilsons_interval():
    found = weighted_rate({(7.5, 1): 45, (7.5, 0): 5})
    assert (found.rate, *found.interval) == pytest.approx((0.9, *wilson(45, 50)))


def test_one_stratum_gives_fishers_tail_and_newcombes_interval():
    found = unpaired_change([Stratum(1, {1: 48, 0: 32}, {1: 56, 0: 14})])
    tail = sum(comb(104, k) * comb(46, 70 - k) for k in range(56, 71)) / comb(150, 70)
    low, high = wilson(56, 70), wilson(48, 80)
    margin = ((0.8 - low[0]) ** 2 + (high[1] - 0.6) ** 2) ** 0.5
    assert (found.difference, found.p_value, found.interval[0]) == pytest.approx(
        (0.2, 2 * tail, 0.2 - margin)
    )


def test_simpsons_paradox_is_no_change():
    found = unpaired_change(
        [Stratum(1, {1: 900, 0: 100}, {1: 90, 0: 10}), Stratum(9, {1: 50, 0: 50}, {1: 450, 0: 450})]
    )
    assert (found.difference, found.p_value) == (0, 1)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(STRATA)
def test_order_changes_nothing_and_swapping_sides_changes_the_sign(strata):
    found = unpaired_change(strata)
    assert unpaired_change(strata[::-1]) == found
    assert found.interval[0] <= found.difference <= found.interval[1] and 0 <= found.p_value <= 1
    swapped = unpaired_change([Stratum(traffic, after, before) for traffic, before, after in strata])
    assert (swapped.difference, swapped.p_value) == pytest.approx((-found.difference, found.p_value))


@pytest.mark.parametrize("rates", [(0.5, 0.98), (0.98, 0.5)])
def test_weighted_intervals_cover(rates):
    assert BENCHMARK["weighted_coverage"](100, *rates, ratio=20, draws=500) >= 0.92


def test_a_shifted_mix_rarely_fails_the_gate_and_a_weekend_fall_does():
    false_alarms, coverage = BENCHMARK["weekly"](300, 0.95, draws=100, hard_share=0.6)
    assert false_alarms <= 0.06 and coverage >= 0.9
    assert BENCHMARK["weekly"](1000, 0.95, draws=20, weekend_fall=0.15)[0] >= 0.9
