"""Fits the Bradley-Terry model, with a sandwich variance clustered by case."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Games = Sequence[tuple[str, str, float]]

_IMAGINED_SWEEPS = 2


def fit(cases: Sequence[tuple[Games, int]], names: list[str]) -> list[tuple[float, float, int]] | None:
    """Each name's rating, its variance and its number of cases; None unless games link all the names."""
    counts = np.array([n for _, n in cases], dtype=float)
    sides, played, won = _tabulate([games for games, _ in cases], names)
    if np.linalg.matrix_rank(sides) < len(names) - 1:
        return None

    # Imagined ties, one fewer than the targets in all, keep a target that wins everything finite.
    # They grow with the repeats so that identical repeats change nothing.
    repeats = (counts @ played) / (counts @ (played > 0))
    ties = repeats * (len(names) - 1) / len(sides)
    games = counts @ played + ties
    ratings = _newton(sides, games, counts @ won + ties / 2)

    chances = _win_chances(sides, ratings)
    surprises = (won - played * chances) @ sides
    # Imagined cases in which one target beats all its rivals keep a run of like results from looking certain.
    sweeps = (sides.T * repeats / 2) @ sides
    spread = (surprises.T * counts) @ surprises + _IMAGINED_SWEEPS * sweeps.T @ sweeps
    sensitivity = np.linalg.inv(_information(sides, games, chances))
    variances = np.diag(sensitivity @ spread @ sensitivity)
    cases_played = counts @ (played @ np.abs(sides) > 0)

    return [(float(r), float(v), int(n)) for r, v, n in zip(ratings, variances, cases_played, strict=True)]


def _tabulate(cases: list[Games], names: list[str]) -> tuple[Array, Array, Array]:
    """Per pair that met, +1 and -1 at its two targets; per case and pair, the games and the first's wins."""
    pairs = sorted({(min(game[:2]), max(game[:2])) for games in cases for game in games})
    column = {pair: index for index, pair in enumerate(pairs)}
    played, won = np.zeros((2, len(cases), len(pairs)))
    for row, games in enumerate(cases):
        for first, second, result in games:
            if first == second or not 0 <= result <= 1:
                raise ValueError(
                    f"a game needs two targets and a result from 0 to 1, got {first, second, result}"
                )
            if first > second:
                first, second, result = second, first, 1 - result
            played[row, column[first, second]] += 1
            won[row, column[first, second]] += result
    sides = np.array(
        [[(name == first) - (name == second) for name in names] for first, second in pairs], float
    )
    return sides, played, won


def _newton(sides: Array, games: Array, wins: Array) -> Array:
    """The ratings of greatest likelihood, centred on zero."""
    ratings = np.zeros(sides.shape[1])
    for _ in range(200):
        chances = _win_chances(sides, ratings)
        step = np.linalg.solve(_information(sides, games, chances), (wins - games * chances) @ sides)
        length = np.abs(step).max()
        ratings += step / max(1.0, length)  # a full step can overshoot on lopsided results
        if length < 1e-9:
            break
    return ratings - ratings.mean()


def _win_chances(sides: Array, ratings: Array) -> Array:
    return 1 / (1 + np.exp(-sides @ ratings))


def _information(sides: Array, games: Array, chances: Array) -> Array:
    # Only differences of ratings are identified; adding 1 everywhere pins their mean.
    return (sides.T * (games * chances * (1 - chances))) @ sides + 1
