from collections import Counter
from itertools import product
from math import sqrt
from random import Random

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats import contingency_tables
from statsmodels.stats.multitest import multipletests

from evalfleet.pipeline.statistics.paired import paired_difference
from evalfleet.pipeline.statistics.significance import holm, mcnemar


def flips(improved, regressed, cases):
    return paired_difference({(0, 1): improved, (1, 0): regressed, (1, 1): cases - improved - regressed})


def test_mcnemar_matches_statsmodels():
    large = [(99, 101), (100, 101), (80, 130), (0, 900), (499_000, 501_000), (500_000, 499_998)]
    for improved, regressed in [*product(range(9), repeat=2), *large]:
        oracle = contingency_tables.mcnemar([[0, improved], [regressed, 0]], exact=True).pvalue
        assert mcnemar(improved, regressed) == approx(oracle, rel=1e-7, abs=0)


def test_holm_matches_statsmodels():
    p_values = [0.04, 0.001, 0.04, 0.6, 0.012, 1.0, 0.0]
    assert holm(p_values) == approx(multipletests(p_values, method="holm")[1])
    assert holm([]) == []


def test_on_passes_the_test_is_mcnemar_and_the_interval_agrees_with_it():
    for improved, regressed in product(range(16), repeat=2):
        result = flips(improved, regressed, 30)
        low, high = result.interval
        assert result.p_value == mcnemar(improved, regressed)
        assert (low > 0 or high < 0) == (result.p_value <= 0.05)
        assert -1 <= low <= result.difference <= high <= 1


@pytest.mark.parametrize(("up", "down", "cases"), [(152, 209, 1319), (0, 0, 20), (9, 0, 20), (3, 4, 7)])
def test_on_passes_the_bounds_solve_tangos_equation(up, down, cases):
    for bound in flips(up, down, cases).interval:
        slope = (2 * cases - up + down) * bound - up - down
        down_rate = (sqrt(slope**2 + 8 * cases * down * bound * (1 - bound)) - slope) / (4 * cases)
        score = (up - down - cases * bound) / sqrt(cases * (2 * down_rate + bound * (1 - bound)))
        assert abs(score) == approx(1.959964)


@pytest.mark.parametrize("levels", [3, 4, 7, 100])
def test_on_scores_the_test_matches_scipys_permutation_test(levels):
    for scores in np.random.default_rng(levels).integers(levels + 1, size=(5, 10, 2)):
        oracle = stats.permutation_test((scores[:, 1] - scores[:, 0],), np.sum, permutation_type="samples")
        result = paired_difference(Counter(map(tuple, (scores / levels).tolist())))
        assert result.p_value == approx(oracle.pvalue)


def test_on_many_scores_the_results_approach_the_paired_t_test():
    rng = Random(0)
    pairs = [(rng.random(), rng.random() * 0.97) for _ in range(5000)]
    oracle = stats.ttest_rel([after for _, after in pairs], [before for before, _ in pairs])
    result = paired_difference(Counter(pairs))
    assert result.interval == approx(tuple(oracle.confidence_interval()), abs=1e-4)
    assert stats.norm.isf(result.p_value / 2) == approx(abs(oracle.statistic), abs=0.05)


def test_a_few_large_changes_among_many_tiny_ones_are_not_significant():
    assert paired_difference({(0, 1): 4, (0.5, 0.501): 150, (0.501, 0.5): 150}).p_value > 0.05


def test_rounding_noise_is_not_a_change():
    result = paired_difference({(0.1 + 0.2, 0.3): 9, (2 / 3, 1): 5, (0, 1 / 3): 4, (1 / 3, 0): 1})
    assert (result.improved, result.regressed, result.p_value) == (9, 1, mcnemar(9, 1))


@pytest.mark.parametrize(("changed", "cases"), [(0, 6), (0, 20), (12, 20), (30, 200), (61, 70), (400, 2000)])
def test_the_detectable_change_has_80_percent_power(changed, cases):
    change = flips(changed // 2, changed - changed // 2, cases).detectable
    rate = max(changed / cases, change)
    draws = np.random.default_rng(0).multinomial(
        cases, [(rate + change) / 2, (rate - change) / 2, 1 - rate], 20_000
    )
    p_values = 2 * stats.binom.cdf(draws[:, 1], draws[:, 0] + draws[:, 1], 0.5)
    assert np.mean(p_values <= 0.05) == approx(0.8, abs=0.025)


def test_smaller_steps_make_smaller_changes_detectable():
    quarter_steps = paired_difference({(0.5, 0.75): 10, (0.5, 0.25): 10, (1, 1): 80})
    assert quarter_steps.detectable == approx(flips(10, 10, 100).detectable / 4)


def test_too_few_cases():
    assert paired_difference({}) is None
    assert paired_difference({(0, 1): 0}) is None
    assert flips(5, 0, 5).detectable is None


@pytest.mark.parametrize("value", [-0.1, 2, float("nan")])
def test_values_outside_the_unit_range_are_refused(value):
    with pytest.raises(ValueError, match="between 0 and 1"):
        paired_difference({(0, value): 1})
