"""Agreement beyond chance on nominal labels. Each measure is None when only one label was ever given."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from fractions import Fraction
from math import sqrt
from typing import NamedTuple, TypeVar

from .intervals import Interval, Z

Label = TypeVar("Label", bound=Hashable)

MIN_ITEMS_FOR_INTERVAL = 10


class Kappa(NamedTuple):
    items: int
    agreed: int
    kappa: float
    interval: Interval | None


def cohen_kappa(pairs: Mapping[tuple[Label, Label], int]) -> Kappa | None:
    """Cohen's kappa from how many items got each (first rater's label, second rater's label)."""
    table = {pair: n for pair, n in pairs.items() if n}
    items = sum(table.values())
    if len({label for pair in table for label in pair}) < 2:
        return None
    agreed = sum(n for (first, second), n in table.items() if first == second)
    kappa, _ = _kappa_and_variance(table)
    if items < MIN_ITEMS_FOR_INTERVAL:
        return Kappa(items, agreed, kappa, None)
    centre, variance = _kappa_and_variance(_plus_four(table))
    margin = Z * sqrt(variance)
    interval = (max(-1.0, min(kappa, centre - margin)), min(1.0, max(kappa, centre + margin)))
    return Kappa(items, agreed, kappa, interval)


def fleiss_kappa(items: Mapping[tuple[Label | None, ...], int]) -> float | None:
    """Fleiss's kappa from how many items got each tuple of labels; None is a missing label.

    It is defined only if every item with two or more labels has the same number of them.
    """
    tallies = _tallies(items)
    if len({tally.total() for tally, _ in tallies}) != 1:
        return None
    return _pooled_agreement(tallies, with_replacement=True)


def krippendorff_alpha(items: Mapping[tuple[Label | None, ...], int]) -> float | None:
    """Krippendorff's nominal alpha from how many items got each tuple of labels; None is a missing label."""
    return _pooled_agreement(_tallies(items), with_replacement=False)


def _plus_four(table: Mapping[tuple[Label, Label], int]) -> dict[tuple[Label, Label], Fraction]:
    """Two imagined agreements and two disagreements keep an empty cell from looking impossible."""
    labels = {label for pair in table for label in pair}
    agreeing = Fraction(2, len(labels))
    disagreeing = agreeing / (len(labels) - 1)
    return {
        (a, b): table.get((a, b), 0) + (agreeing if a == b else disagreeing) for a in labels for b in labels
    }


def _kappa_and_variance(table: Mapping[tuple[Label, Label], int | Fraction]) -> tuple[float, float]:
    """Kappa and its delta-method variance, in fractions so that the table's order cannot matter."""
    items = sum(table.values())
    shares = {pair: Fraction(n) / items for pair, n in table.items()}
    first: defaultdict[Label, Fraction] = defaultdict(Fraction)
    second: defaultdict[Label, Fraction] = defaultdict(Fraction)
    for (a, b), share in shares.items():
        first[a] += share
        second[b] += share
    disagreement = sum(share for (a, b), share in shares.items() if a != b)
    by_chance = 1 - sum(share * second[label] for label, share in first.items())
    ratio = disagreement / by_chance
    spread = sum(
        share * ((a != b) + disagreement - ratio * (2 - second[a] - first[b])) ** 2
        for (a, b), share in shares.items()
    )
    return float(1 - ratio), float(spread / (items * by_chance**2))


def _tallies(items: Mapping[tuple[Label | None, ...], int]) -> list[tuple[Counter[Label], int]]:
    tallies = ((Counter(label for label in labels if label is not None), n) for labels, n in items.items())
    return [(tally, n) for tally, n in tallies if n and tally.total() > 1]


def _pooled_agreement(tallies: list[tuple[Counter[Label], int]], *, with_replacement: bool) -> float | None:
    """Fleiss and Krippendorff differ only in how two labels are drawn from the pool by chance."""
    pool: Counter[Label] = Counter()
    observed = Fraction(0)
    for tally, n in tallies:
        pool.update({label: count * n for label, count in tally.items()})
        observed += Fraction(n * _unlike_pairs(tally), tally.total() - 1)
    if len(pool) < 2:
        return None
    by_chance = Fraction(_unlike_pairs(pool), pool.total() if with_replacement else pool.total() - 1)
    return float(1 - observed / by_chance)


def _unlike_pairs(tally: Counter[Label]) -> int:
    return tally.total() ** 2 - sum(count**2 for count in tally.values())
