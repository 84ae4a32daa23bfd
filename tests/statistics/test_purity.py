"""What all the statistics promise: no dependence on order, and no heavy imports."""

import subprocess
import sys
from functools import partial
from itertools import product
from random import Random

import pytest

from evalfleet.pipeline.statistics.agreement import cohen_kappa, fleiss_kappa, krippendorff_alpha
from evalfleet.pipeline.statistics.length import length_effect
from evalfleet.pipeline.statistics.paired import paired_difference
from evalfleet.pipeline.statistics.rates import clustered_standard_error, pass_any, rate_interval
from evalfleet.pipeline.statistics.ratings import bradley_terry

COUNTS = list(product(range(5), repeat=2))
SCORES = list(product([0, 0.1, 0.1003, 1 / 3, 0.7, 1], repeat=2))
GAMES = [(("a", "b", x), ("c", "b", y)) for x, y in product([0, 0.5, 1], repeat=2)]


@pytest.mark.parametrize("most", [5, 5000])
@pytest.mark.parametrize(
    ("statistic", "keys"),
    [
        (rate_interval, COUNTS),
        (clustered_standard_error, COUNTS),
        (partial(pass_any, k=3), COUNTS),
        (paired_difference, SCORES),
        (cohen_kappa, COUNTS),
        (fleiss_kappa, COUNTS),
        (krippendorff_alpha, COUNTS),
        (length_effect, list(product(range(6), [True, False]))),
        (bradley_terry, GAMES),
    ],
)
def test_the_order_of_a_histogram_changes_no_digit(statistic, keys, most):
    rng = Random(0)
    entries = [(key, rng.randint(0, most)) for key in keys]
    expected = statistic(dict(entries))
    assert expected is not None
    for _ in range(5):
        rng.shuffle(entries)
        assert statistic(dict(entries)) == expected


def test_a_run_without_ratings_loads_neither_numpy_nor_scipy():
    script = """
import sys
from evalfleet.pipeline.statistics import agreement, correction, length, paired, rates, ratings
rates.rate_interval({(2, 1): 500_000, (0, 3): 500_000})
paired.paired_difference({(0, 1): 250_000, (1, 0): 250_900, (1, 0.5): 9})
print(sorted({"numpy", "scipy"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
