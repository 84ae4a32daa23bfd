"""The published values for public data, to their digits."""

from collections import Counter

from evalfleet.pipeline.statistics.agreement import cohen_kappa, fleiss_kappa, krippendorff_alpha
from evalfleet.pipeline.statistics.paired import paired_difference
from evalfleet.pipeline.statistics.rates import clustered_standard_error, pass_all, pass_any, rate_interval


def test_gsm8k(reference_rows):
    rows = reference_rows("gsm8k")
    for target, right, interval in [
        ("small", 515, [0.364474, 0.417057]),
        ("large", 458, [0.322017, 0.373336]),
    ]:
        cases = Counter((1, 0) if row[f"{target}_correct"] else (0, 1) for row in rows)
        assert cases[1, 0] == right
        assert [round(bound, 6) for bound in rate_interval(cases)] == interval
    result = paired_difference(Counter((row["small_correct"], row["large_correct"]) for row in rows))
    assert (result.cases, result.improved, result.regressed) == (1319, 152, 209)
    assert round(result.p_value, 8) == 0.00315066


def test_pandalm_annotators(reference_rows):
    labels = [tuple(row["humans"]) for row in reference_rows("pandalm")]
    for (a, b), expected in {(0, 1): 0.852023, (0, 2): 0.878944, (1, 2): 0.861661}.items():
        assert round(cohen_kappa(Counter((item[a], item[b]) for item in labels)).kappa, 6) == expected
    assert round(fleiss_kappa(Counter(labels)), 6) == 0.864175
    assert round(krippendorff_alpha(Counter(labels)), 6) == 0.864221


def test_pandalm_judge(reference_rows):
    rows = reference_rows("pandalm")
    result = cohen_kappa(Counter((row["judge"], row["label"]) for row in rows if row["judge"] is not None))
    assert (result.items, result.agreed, round(result.kappa, 6)) == (974, 697, 0.492865)


def test_taubench_rewards(reference_rows):
    rows = reference_rows("taubench_airline")
    passes = Counter()
    for row in rows:
        passes[row["task_id"]] += int(row["reward"])
    cases = Counter((passed, 4 - passed) for passed in passes.values())
    assert [round(pass_all(cases, k), 3) for k in (1, 2, 3, 4)] == [0.420, 0.273, 0.220, 0.200]
    assert [round(pass_any(cases, k), 3) for k in (1, 2, 3, 4)] == [0.420, 0.567, 0.660, 0.720]
    assert round(clustered_standard_error(cases), 6) == 0.052216
    as_if_independent = Counter((1, 0) if row["reward"] else (0, 1) for row in rows)
    assert round(clustered_standard_error(as_if_independent), 6) == 0.034987
