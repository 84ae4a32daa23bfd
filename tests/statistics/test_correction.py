import numpy as np
import pytest
from pytest import approx
from scipy.stats import hypergeom

from evalfleet.pipeline.statistics.correction import corrected_rate
from evalfleet.pipeline.statistics.rates import wilson

SAMPLE = {(True, True): 60, (True, False): 20, (False, True): 2, (False, False): 18}


def test_each_verdict_is_corrected_by_its_own_error_rate():
    result = corrected_rate((800, 200), SAMPLE)
    assert result.rate == approx(0.8 * 0.75 + 0.2 * 0.1)
    assert result.population_interval[0] < result.interval[0] < result.rate
    assert result.rate < result.interval[1] < result.population_interval[1]


def test_known_cases_add_no_doubt():
    alone, joined = corrected_rate((800, 200), SAMPLE), corrected_rate((800, 200), SAMPLE, known=(300, 700))
    assert joined.rate == approx((alone.rate + 0.3) / 2)
    assert joined.interval == approx([(bound + 0.3) / 2 for bound in alone.interval])


@pytest.mark.parametrize("arguments", [((80, 20), SAMPLE), ((0, 0), {}, (62, 38))])
def test_with_every_case_checked_only_the_draw_of_cases_is_uncertain(arguments):
    result = corrected_rate(*arguments)
    assert result.interval == (0.62, 0.62)
    assert result.population_interval == approx(wilson(62, 100))


@pytest.mark.parametrize(("cases", "checked"), [(20, 10), (35, 30), (200, 30), (2000, 30), (2000, 100)])
def test_exact_coverage_for_any_number_of_judge_errors(cases, checked):
    found = np.arange(checked + 1)
    samples = [{(True, True): checked - k, (True, False): k} for k in found.tolist()]
    low, high = np.array([corrected_rate((cases, 0), sample).interval for sample in samples]).T
    wrong = np.arange(cases + 1)[:, None]
    truth = (cases - wrong) / cases
    chances = np.exp(hypergeom.logpmf(found, cases, wrong, checked))
    assert (chances * ((low <= truth) & (truth <= high))).sum(axis=1).min() >= 0.9


def test_a_verdict_that_the_sample_missed_could_be_wrong_every_time():
    result = corrected_rate((900, 100), {(True, True): 30})
    assert result.rate == 0.9
    assert result.interval[0] < 0.82
    assert result.interval[1] == 1


def test_no_sample_gives_no_correction():
    assert corrected_rate((5, 5), {}) is None
    assert corrected_rate((0, 0), {}) is None


def test_a_sample_larger_than_its_source_is_refused():
    with pytest.raises(ValueError, match="80 of the judge's passes"):
        corrected_rate((79, 500), SAMPLE)
