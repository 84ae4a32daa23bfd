"""How often each kind of 95% interval covers the truth, in seeded simulations.

Run `python benchmarks/coverage.py`. It prints a Markdown table, and exits with 1 if a row averages
under 93% over the true rates or falls under 90% at any of them.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations, product
from math import comb
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from evalfleet.pipeline.statistics.agreement import cohen_kappa
from evalfleet.pipeline.statistics.binomial import probability
from evalfleet.pipeline.statistics.correction import corrected_rate
from evalfleet.pipeline.statistics.intervals import ALPHA, Interval
from evalfleet.pipeline.statistics.paired import paired_difference
from evalfleet.pipeline.statistics.rates import rate_interval, wilson
from evalfleet.pipeline.statistics.ratings import bradley_terry
from evalfleet.pipeline.statistics.significance import holm, mcnemar

SIZES = (20, 200, 2000)
RATES = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
DRAWS = 800
VERDICT_PAIRS = [(True, True), (True, False), (False, True), (False, False)]

# An interval, the truth that it should cover, and how often it came up.
Outcomes = Iterator[tuple[Interval | None, float, float]]
Scenario = Callable[[Generator, int, float, int], Outcomes]


class Coverage(NamedTuple):
    mean: float
    lowest: float
    withheld: float


def histograms(rng: Generator, chances: dict[Any, float], size: int, draws: int) -> Iterator[tuple[Any, int]]:
    """Random histograms of `size` cases, each distinct one once with its number of draws."""
    rows, times = np.unique(rng.multinomial(size, list(chances.values()), draws), axis=0, return_counts=True)
    for row, n in zip(rows.tolist(), times.tolist(), strict=True):
        yield {key: count for key, count in zip(chances, row, strict=True) if count}, n


def pass_counts(rate: float, repeats: int, correlation: float) -> list[float]:
    """The beta-binomial chances that a case passes 0, 1, ... of its repeats."""
    weight = 1 / correlation - 1

    def rising(start: float, steps: int) -> float:
        return float(np.prod(start + np.arange(steps)))

    return [
        comb(repeats, k)
        * rising(rate * weight, k)
        * rising((1 - rate) * weight, repeats - k)
        / rising(weight, repeats)
        for k in range(repeats + 1)
    ]


def single_trials(_rng: Generator, size: int, rate: float, _draws: int) -> Outcomes:
    for passed in range(size + 1):
        yield wilson(passed, size), rate, probability(passed, size, rate)


def repeated_trials(
    rng: Generator, size: int, rate: float, draws: int, *, repeats: Sequence[int], correlation: float
) -> Outcomes:
    chances = {
        (passed, trials - passed): chance / len(repeats)
        for trials in repeats
        for passed, chance in enumerate(pass_counts(rate, trials, correlation))
    }
    for cases, n in histograms(rng, chances, size, draws):
        yield rate_interval(cases), rate, n


def differences(rng: Generator, size: int, draws: int, chances: dict[Any, float]) -> Outcomes:
    truth = sum((candidate - baseline) * chance for (baseline, candidate), chance in chances.items())
    for pairs, n in histograms(rng, chances, size, draws):
        result = paired_difference(pairs)
        yield result and result.interval, truth, n


def paired_passes(
    rng: Generator, size: int, rate: float, draws: int, *, breaks: float, fixes: float
) -> Outcomes:
    chances = [rate * (1 - breaks), rate * breaks, (1 - rate) * fixes, (1 - rate) * (1 - fixes)]
    return differences(rng, size, draws, dict(zip(VERDICT_PAIRS, chances, strict=True)))


def paired_shares(rng: Generator, size: int, rate: float, draws: int) -> Outcomes:
    baseline, candidate = pass_counts(rate, 3, 0.3), pass_counts(0.8 * rate, 3, 0.3)
    chances = {(b / 3, c / 3): baseline[b] * candidate[c] for b, c in product(range(4), repeat=2)}
    return differences(rng, size, draws, chances)


def paired_scores_with_collapses(rng: Generator, size: int, rate: float, draws: int) -> Outcomes:
    chances = {(0.9, 0.95): 0.9 * rate, (0.9, 0.9): 0.9 * (1 - rate), (0.9, 0.0): 0.1}
    return differences(rng, size, draws, chances)


def kappas(rng: Generator, size: int, draws: int, table: NDArray[np.float64]) -> Outcomes:
    by_chance = table.sum(axis=0) @ table.sum(axis=1)
    truth = (table.trace() - by_chance) / (1 - by_chance)
    for pairs, n in histograms(rng, dict(np.ndenumerate(table)), size, draws):
        result = cohen_kappa(pairs)
        yield result and result.interval, truth, n


def like_raters(
    rng: Generator, size: int, rate: float, draws: int, *, kappa: float, labels: int = 2
) -> Outcomes:
    shares = np.array([rate] + [(1 - rate) / (labels - 1)] * (labels - 1))
    return kappas(rng, size, draws, kappa * np.diag(shares) + (1 - kappa) * np.outer(shares, shares))


def lenient_rater(rng: Generator, size: int, rate: float, draws: int) -> Outcomes:
    return kappas(rng, size, draws, np.array([[0.98, 0.02], [0.3, 0.7]]) * [[rate], [1 - rate]])


def corrections(
    rng: Generator,
    size: int,
    rate: float,
    draws: int,
    *,
    false_pass: float,
    false_fail: float,
    known_share: float = 0,
    population: bool = False,
) -> Outcomes:
    chances = [
        rate * (1 - false_fail),
        (1 - rate) * false_pass,
        rate * false_fail,
        (1 - rate) * (1 - false_pass),
    ]
    known = round(size * known_share)
    checked = min(size // 2, max(30, size // 20))
    for cells in rng.multinomial(size - known, chances, draws).tolist():
        known_passes = int(rng.binomial(known, rate))
        sample = rng.multivariate_hypergeometric(cells, checked, method="count").tolist()
        result = corrected_rate(
            (cells[0] + cells[1], cells[2] + cells[3]),
            dict(zip(VERDICT_PAIRS, sample, strict=True)),
            (known_passes, known - known_passes),
        )
        if population:
            yield result and result.population_interval, rate, 1
        else:
            yield result and result.interval, (cells[0] + cells[2] + known_passes) / size, 1


def tournaments(rng: Generator, size: int, rate: float, draws: int, *, ranked: bool) -> Outcomes:
    """Three targets, of which `a` beats `c` at `rate`, with `b` midway."""
    gap = np.log(rate / (1 - rate)) / 2
    truth = {"a": gap, "b": 0.0, "c": -gap}
    strength = {name: np.exp(rating) for name, rating in truth.items()}
    pairs = list(combinations(truth, 2))
    chances = {}
    for results in product((0, 1) if ranked else (0, 0.5, 1), repeat=3):
        games = tuple((*pair, result) for pair, result in zip(pairs, results, strict=True))
        chances[games] = ranking_chance(games, strength) if ranked else independent_chance(games, strength)
    for cases, n in histograms(rng, chances, size, draws):
        for name, rating in (bradley_terry(cases) or {}).items():
            yield rating.interval, truth[name], n


def ranking_chance(games: Sequence[tuple[str, str, float]], strength: dict[str, float]) -> float:
    """Plackett-Luce: one ranking of a case's outputs decides all its games."""
    wins = [first if result else second for first, second, result in games]
    if len(set(wins)) == 3:
        return 0.0
    best, middle, worst = (strength[name] for name in sorted(strength, key=wins.count, reverse=True))
    return best / (best + middle + worst) * middle / (middle + worst)


def independent_chance(games: Sequence[tuple[str, str, float]], strength: dict[str, float]) -> float:
    """Each game is judged twice, and is a tie if the two verdicts differ."""
    return float(
        np.prod(
            [
                probability(int(2 * result), 2, strength[a] / (strength[a] + strength[b]))
                for a, b, result in games
            ]
        )
    )


SCENARIOS: dict[str, Scenario] = {
    "Pass rate, one trial (exact)": single_trials,
    "Pass rate, 4 repeats, correlation 0.1": partial(repeated_trials, repeats=[4], correlation=0.1),
    "Pass rate, 4 repeats, correlation 0.8": partial(repeated_trials, repeats=[4], correlation=0.8),
    "Pass rate, 1, 3 or 8 repeats, correlation 0.5": partial(
        repeated_trials, repeats=[1, 3, 8], correlation=0.5
    ),
    "Pass rate, 1 or 10 repeats, correlation 0.9": partial(repeated_trials, repeats=[1, 10], correlation=0.9),
    "Difference, 2% of cases flip": partial(paired_passes, breaks=0.02, fixes=0.02),
    "Difference, 10% of passes break": partial(paired_passes, breaks=0.1, fixes=0),
    "Difference, 30% of cases flip": partial(paired_passes, breaks=0.3, fixes=0.3),
    "Difference, shares of 3 repeats": paired_shares,
    "Difference, scores that rarely collapse": paired_scores_with_collapses,
    "Kappa 0.2": partial(like_raters, kappa=0.2),
    "Kappa 0.6, three labels": partial(like_raters, kappa=0.6, labels=3),
    "Kappa 0.9": partial(like_raters, kappa=0.9),
    "Kappa, one lenient rater": lenient_rater,
    "Corrected, judge 1% wrong, 15% known": partial(
        corrections, false_pass=0.01, false_fail=0.01, known_share=0.15
    ),
    "Corrected, judge 5% wrong": partial(corrections, false_pass=0.05, false_fail=0.05),
    "Corrected, lenient judge": partial(corrections, false_pass=0.3, false_fail=0.05),
    "Corrected, lenient judge, population": partial(
        corrections, false_pass=0.3, false_fail=0.05, population=True
    ),
    "Rating, one ranking per case": partial(tournaments, ranked=True),
    "Rating, independent games with ties": partial(tournaments, ranked=False),
}


def measure(scenario: Scenario, size: int, rates: Sequence[float] = RATES, draws: int = DRAWS) -> Coverage:
    """Coverage among the intervals given; a withheld one counts neither way."""
    rng = np.random.default_rng(size)
    covered, withheld = [], []
    for rate in rates:
        hits = given = total = 0.0
        for interval, truth, weight in scenario(rng, size, rate, draws):
            total += weight
            if interval:
                given += weight
                hits += weight * (interval[0] - 1e-12 <= truth <= interval[1] + 1e-12)
        covered.append(hits / given)
        withheld.append(1 - given / total)
    return Coverage(float(np.mean(covered)), min(covered), float(np.mean(withheld)))


def false_alarms(size: int, rate: float, draws: int, segments: int = 20) -> float:
    """How often two draws of one target differ, in total or in any segment of `size` cases, after Holm."""
    flip = rate * (1 - rate)
    counts = np.random.default_rng(size).multinomial(size, [flip, flip, 1 - 2 * flip], (draws, segments))
    families = np.concatenate([counts, counts.sum(axis=1, keepdims=True)], axis=1).tolist()
    return (
        sum(min(holm([mcnemar(up, down) for up, down, _ in family])) <= ALPHA for family in families) / draws
    )


def main() -> int:
    print("| Interval | " + " | ".join(f"{size:,} cases" for size in SIZES) + " | Most withheld |")
    print("| --- " * (len(SIZES) + 2) + "|")
    holds = True
    for name, scenario in SCENARIOS.items():
        row = [measure(scenario, size) for size in SIZES]
        cells = " | ".join(f"{100 * cell.mean:.1f} ({100 * cell.lowest:.1f})" for cell in row)
        print(f"| {name} | {cells} | {max(cell.withheld for cell in row):.0%} |", flush=True)
        holds &= all(cell.mean >= 0.93 and cell.lowest >= 0.90 for cell in row)
    alarms = ", ".join(f"{false_alarms(size, 0.5, DRAWS):.1%} at {size:,}" for size in SIZES)
    print(f"\nFalse alarms over 20 segments, by cases per segment: {alarms}")
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
