from collections import Counter
from itertools import combinations
from math import isfinite, log

import numpy as np
import pytest
from pytest import approx
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM

from evalfleet.pipeline.statistics.ratings import bradley_terry

CASES = {
    (("a", "b", 1), ("a", "c", 1), ("b", "c", 0.5)): 12,
    (("a", "b", 0), ("a", "c", 0.5), ("b", "c", 1)): 5,
    (("a", "b", 0), ("a", "c", 0)): 2,
}


def flat(ratings):
    return [value for rating in ratings.values() for value in (rating.rating, *rating.interval)]


def test_many_cases_match_clustered_logistic_regression():
    outputs = np.random.default_rng(0).gumbel([1, 0, -0.5], size=(3000, 3)).round()
    pairs = list(combinations(range(3), 2))
    results = np.array([(np.sign(outputs[:, i] - outputs[:, j]) + 1) / 2 for i, j in pairs]).T
    centred = np.array([[1, 0], [0, 1], [-1, -1]])
    design = np.tile([centred[i] - centred[j] for i, j in pairs], (len(results), 1))
    groups = np.arange(len(results)).repeat(3)
    oracle = GLM(results.ravel(), design, Binomial()).fit(cov_type="cluster", cov_kwds={"groups": groups})
    names = list(combinations("abc", 2))
    cases = Counter(tuple((*pair, x) for pair, x in zip(names, row, strict=True)) for row in results.tolist())
    ratings = bradley_terry(cases)
    assert list(ratings) == ["a", "b", "c"]
    assert flat(ratings)[:6] == approx(np.column_stack([oracle.params, oracle.conf_int()]).ravel(), abs=1e-3)


def test_ties_are_half_wins():
    ratings = bradley_terry({(("a", "b", 1),): 10, (("b", "a", 0.5),): 10})
    assert ratings["a"].rating - ratings["b"].rating == approx(log(15.5 / 5.5))


@pytest.mark.parametrize("cases", [10, 1_000_000])
def test_a_target_that_wins_everything_has_a_finite_rating(cases):
    ratings = bradley_terry({tuple((*pair, 1) for pair in combinations("dcba", 2)): cases})
    assert list(ratings) == ["d", "c", "b", "a"]
    assert all(map(isfinite, flat(ratings)))
    assert ratings["d"].interval[0] < ratings["d"].rating < ratings["d"].interval[1]


def test_identical_repeats_change_nothing():
    repeated = {games * 3: n for games, n in CASES.items()}
    assert flat(bradley_terry(repeated)) == approx(flat(bradley_terry(CASES)))


def test_too_little_data():
    assert bradley_terry({}) is None
    assert bradley_terry({(("a", "b", 1), ("c", "d", 1)): 50}) is None
    ratings = bradley_terry({(("a", "b", 1),): 50, (("b", "c", 1),): 9})
    assert [name for name, rating in ratings.items() if rating.interval is None] == ["c"]


@pytest.mark.parametrize("game", [("a", "a", 1), ("a", "b", 2)])
def test_impossible_games_are_refused(game):
    with pytest.raises(ValueError, match="two targets and a result"):
        bradley_terry({(game,): 1})
