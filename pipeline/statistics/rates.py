"""Pass rates: their intervals, with and without repeats, and pass^k and pass@k."""

from collections.abc import Mapping
from math import comb, fsum, sqrt

from .intervals import Interval, Z

# How many cases had each (passed, failed) over their repeats.
Cases = Mapping[tuple[int, int], int]


def wilson(passed: int, total: int) -> Interval | None:
    """Wilson's 95% score interval for independent trials; None when there are none."""
    if not 0 <= passed <= total:
        raise ValueError(f"passed must be between 0 and total, got {passed} of {total}")
    return wilson_around(passed / total, total) if total else None


def wilson_around(rate: float, size: float) -> Interval:
    """Wilson's interval for a rate that is worth `size` independent trials, whole or not."""
    pull = Z * Z / size
    centre = (rate + pull / 2) / (1 + pull)
    margin = sqrt(pull * rate * (1 - rate) + pull * pull / 4) / (1 + pull)
    return (max(0.0, centre - margin) if rate > 0 else 0.0, min(1.0, centre + margin) if rate < 1 else 1.0)


def rate_interval(cases: Cases) -> Interval | None:
    """Wilson's interval for passed / (passed + failed), at the sample size that clustering by case leaves."""
    scored = _scored(cases)
    if not scored:
        return None
    passes, trials = _totals(scored)
    rate = passes / trials
    # Kish's size: what the trials are worth if a case's repeats always agree.
    size = trials**2 / sum(n * sum(case) ** 2 for case, n in scored.items())
    repeats = max(map(sum, scored))
    if rate in (0, 1) or scored.keys() == {(repeats, 0), (0, repeats)}:
        return wilson_around(rate, size)
    variance_if_identical = rate * (1 - rate) / size
    # Two estimates, the same when repeats are equal. When they are not, the spread between cases rests
    # on the few with most repeats, and the spread within cases misses a link between repeats and rate.
    within = sum(n * passed * failed for (passed, failed), n in scored.items()) / trials**2
    variance_ratio = max(_clustered_variance(scored), variance_if_identical - within) / variance_if_identical
    # Few cases can look alike by luck, so pull the ratio towards 1, where repeats add nothing.
    variance_ratio = (size * variance_ratio + Z * Z) / (size + Z * Z)
    return wilson_around(rate, min(trials, size / variance_ratio))


def clustered_standard_error(cases: Cases) -> float | None:
    """The cluster-robust standard error of the pass rate; None with fewer than two cases."""
    scored = _scored(cases)
    count = sum(scored.values())
    return sqrt(_clustered_variance(scored) * count / (count - 1)) if count > 1 else None


def pass_all(cases: Cases, k: int) -> float | None:
    """pass^k, the chance that k tries all pass: unbiased, over the cases with at least k trials."""
    if k < 1:
        raise ValueError(f"k must be at least 1, got {k}")
    eligible = {case: n for case, n in _scored(cases).items() if sum(case) >= k}
    if not eligible:
        return None
    chances = (n * comb(passed, k) / comb(passed + failed, k) for (passed, failed), n in eligible.items())
    return fsum(chances) / sum(eligible.values())


def pass_any(cases: Cases, k: int) -> float | None:
    """pass@k, the chance that one of k tries passes: unbiased, over the cases with at least k trials."""
    all_fail = pass_all({(failed, passed): n for (passed, failed), n in cases.items()}, k)
    return None if all_fail is None else 1 - all_fail


def _scored(cases: Cases) -> Cases:
    return {case: n for case, n in cases.items() if n and sum(case)}


def _totals(cases: Cases) -> tuple[int, int]:
    passes = sum(n * passed for (passed, _), n in cases.items())
    return passes, sum(n * sum(case) for case, n in cases.items())


def _clustered_variance(cases: Cases) -> float:
    passes, trials = _totals(cases)
    # Whole numbers until the last step, so the mapping's order cannot matter.
    squares = sum(
        n * (passed * trials - passes * (passed + failed)) ** 2 for (passed, failed), n in cases.items()
    )
    return squares / trials**4
