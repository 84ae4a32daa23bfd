"""Bradley-Terry ratings from pairwise verdicts, with intervals clustered by case."""

from collections.abc import Mapping
from math import sqrt
from typing import NamedTuple

from .intervals import Interval, Z

# Two targets and the first one's result: 1 for a win, 0.5 for a tie, 0 for a loss.
Game = tuple[str, str, float]

MIN_CASES_FOR_INTERVAL = 10


class Rating(NamedTuple):
    """Log-odds of beating a target of average rating."""

    rating: float
    interval: Interval | None


def bradley_terry(cases: Mapping[tuple[Game, ...], int]) -> dict[str, Rating] | None:
    """Ratings, best first, from how many cases had each tuple of games (all pairs, all repeats).

    None if there are no games, or if some targets are not linked to the others by any.
    """
    from .rating_model import fit  # NumPy loads only in a run that has ratings

    histogram = sorted((sorted(games), n) for games, n in cases.items() if games and n)
    names = sorted({name for games, _ in histogram for game in games for name in game[:2]})
    fitted = fit(histogram, names) if names else None
    if fitted is None:
        return None
    rated = {name: _rating(*estimate) for name, estimate in zip(names, fitted, strict=True)}
    return dict(sorted(rated.items(), key=lambda item: -round(item[1].rating, 9)))


def _rating(rating: float, variance: float, cases: int) -> Rating:
    if cases < MIN_CASES_FOR_INTERVAL:
        return Rating(rating, None)
    margin = Z * sqrt(variance * cases / (cases - 1))
    return Rating(rating, (rating - margin, rating + margin))
