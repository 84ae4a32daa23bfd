from collections import Counter

import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats import inter_rater

from evalfleet.pipeline.statistics.agreement import cohen_kappa, fleiss_kappa, krippendorff_alpha


def noisy_labels(seed, raters, labels):
    rng = np.random.default_rng(seed)
    truth, noise = rng.integers(labels, size=(80, 1)), rng.integers(labels, size=(80, raters))
    return np.where(rng.random((80, raters)) < 0.7, truth, noise)


def histogram(labels):
    return Counter(map(tuple, labels.tolist()))


@pytest.mark.parametrize("labels", [2, 3, 5])
def test_cohen_matches_scikit_learn_and_its_interval_statsmodels_on_the_padded_table(labels):
    for seed in range(5):
        given = noisy_labels(seed, 2, labels)
        result = cohen_kappa(histogram(given))
        assert result.kappa == approx(cohen_kappa_score(*given.T))
        padded = np.where(np.eye(labels), 2 / labels, 2 / labels / (labels - 1))
        np.add.at(padded, tuple(given.T), 1)
        oracle = inter_rater.cohens_kappa(padded)
        assert result.interval == approx((oracle.kappa_low, oracle.kappa_upp))


@pytest.mark.parametrize(("raters", "labels"), [(2, 2), (3, 4), (6, 3)])
def test_fleiss_matches_statsmodels(raters, labels):
    given = noisy_labels(0, raters, labels)
    oracle = inter_rater.fleiss_kappa(inter_rater.aggregate_raters(given)[0])
    assert fleiss_kappa(histogram(given)) == approx(oracle)


def test_missing_labels():
    items = {("a", "a", None): 2, ("b", "b", "b"): 1, ("a", "b", "b"): 1, (None, None, "c"): 7}
    # Ten labels can be paired, five of each, and the mixed item gives two unlike coincidences.
    assert krippendorff_alpha(items) == approx(1 - 2 / (2 * 5 * 5 / 9))
    assert fleiss_kappa(items) is None
    assert fleiss_kappa({("a", "a", None): 2, (None, "b", "b"): 2}) == 1


def test_perfect_agreement_on_few_items_is_not_certain():
    result = cohen_kappa({(True, True): 10, (False, False): 10})
    assert result.kappa == result.interval[1] == 1
    assert result.interval[0] < 0.7
    assert cohen_kappa({(True, True): 5, (False, False): 4}).interval is None


@pytest.mark.parametrize("measure", [cohen_kappa, fleiss_kappa, krippendorff_alpha])
@pytest.mark.parametrize("items", [{}, {("a", "a"): 30, ("a", "b"): 0}])
def test_agreement_is_undefined_without_two_labels(measure, items):
    assert measure(items) is None
