"""A small run of benchmarks/coverage.py."""

import runpy
from pathlib import Path

import pytest

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/coverage.py"))
SCENARIOS, measure = BENCHMARK["SCENARIOS"], BENCHMARK["measure"]


@pytest.mark.parametrize("size", [20, 200, 2000])
def test_wilson_covers_exactly_as_promised(size):
    coverage = measure(SCENARIOS["Pass rate, one trial (exact)"], size)
    assert coverage.mean >= 0.93
    assert coverage.lowest >= 0.90


@pytest.mark.parametrize("name", SCENARIOS)
def test_intervals_cover_at_20_cases(name):
    coverage = measure(SCENARIOS[name], 20, rates=(0.05, 0.5, 0.95), draws=300)
    assert coverage.mean >= 0.93
    assert coverage.lowest >= 0.90


def test_two_draws_of_one_target_rarely_differ_in_any_of_20_segments():
    assert BENCHMARK["false_alarms"](size=50, rate=0.5, draws=500) <= 0.05
