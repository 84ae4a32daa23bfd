from collections import Counter
from random import Random

import pytest
from pytest import approx
from scipy.stats import mannwhitneyu

from evalfleet.pipeline.statistics.length import length_effect


@pytest.mark.parametrize("slope", [-0.06, 0, 0.02, 0.06])
def test_matches_scipys_mann_whitney(slope):
    rng = Random(0)
    cases = [(bucket, rng.random() < 0.5 + slope * bucket) for bucket in rng.choices(range(8), k=120)]
    passes, failures = ([bucket for bucket, passed in cases if passed == side] for side in (True, False))
    oracle = mannwhitneyu(passes, failures, method="asymptotic")
    correlation = 2 * oracle.statistic / (len(passes) * len(failures)) - 1
    assert length_effect(Counter(cases)) == approx((correlation, oracle.pvalue))


@pytest.mark.parametrize("verdicts", [{}, {(3, True): 50, (3, False): 50}, {(1, False): 4, (2, True): 90}])
def test_withheld_without_lengths_and_verdicts_to_compare(verdicts):
    assert length_effect(verdicts) is None
