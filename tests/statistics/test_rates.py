from collections import Counter
from math import comb
from random import Random

import pytest
from pytest import approx
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.proportion import proportion_confint

from evalfleet.pipeline.statistics.rates import (
    clustered_standard_error,
    pass_all,
    pass_any,
    rate_interval,
    wilson,
)


def test_wilson_matches_statsmodels():
    rng = Random(0)
    for total in (1, 2, 20, 1319, 1_000_000):
        for passed in (0, total, rng.randint(0, total), rng.randint(0, total)):
            low, high = wilson(passed, total)
            assert (low, high) == approx(proportion_confint(passed, total, method="wilson"), abs=1e-12)
            assert 0 <= low <= passed / total <= high <= 1


@pytest.mark.parametrize("repeats", [1, 3, 10])
@pytest.mark.parametrize(("passed", "failed"), [(7, 13), (0, 5), (1, 0), (999_999, 1)])
def test_identical_repeats_give_the_interval_of_one(passed, failed, repeats):
    assert rate_interval({(repeats, 0): passed, (0, repeats): failed}) == wilson(passed, passed + failed)


def test_repeats_that_vary_are_worth_more_than_cases_and_less_than_trials():
    low, high = rate_interval({(4, 0): 10, (2, 2): 30, (0, 4): 10})
    assert wilson(25, 50)[0] < low < wilson(100, 200)[0]
    assert wilson(100, 200)[1] < high < wilson(25, 50)[1]


def test_clustered_standard_error_matches_statsmodels():
    rng = Random(1)
    for _ in range(10):
        cases = [(rng.randint(0, 4), rng.randint(1, 3)) for _ in range(rng.randint(3, 40))]
        outcomes = [outcome for passed, failed in cases for outcome in [1.0] * passed + [0.0] * failed]
        groups = [index for index, case in enumerate(cases) for _ in range(sum(case))]
        oracle = OLS(outcomes, [1.0] * len(outcomes)).fit(cov_type="cluster", cov_kwds={"groups": groups})
        assert clustered_standard_error(Counter(cases)) == approx(oracle.bse[0])


@pytest.mark.parametrize("k", [1, 2, 5])
def test_pass_all_and_pass_any_are_unbiased(k):
    # Five trials at a rate of 1/3, each result as often as it is expected.
    cases = {(passed, 5 - passed): comb(5, passed) * 2 ** (5 - passed) for passed in range(6)}
    assert pass_all(cases, k) == approx((1 / 3) ** k)
    assert pass_any(cases, k) == approx(1 - (2 / 3) ** k)


def test_cases_with_too_few_trials_are_left_out():
    assert pass_all({(2, 0): 1, (0, 1): 9}, 2) == 1
    assert pass_any({(1, 0): 9}, 2) is None
    assert rate_interval({(0, 0): 9, (1, 0): 2}) == wilson(2, 2)
    assert wilson(0, 0) is None
    assert rate_interval({(0, 0): 3}) is None
    assert clustered_standard_error({(2, 1): 1}) is None


def test_impossible_arguments_are_refused():
    with pytest.raises(ValueError, match="3 of 2"):
        wilson(3, 2)
    with pytest.raises(ValueError, match="at least 1"):
        pass_any({(1, 0): 1}, 0)
