"""Any number of changes between -1 and 1, in bounded memory."""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from functools import cache
from math import fsum

_MOST_KEPT_APART = 5000
_SMALLEST, _STEP = 7e-11, 1.02  # anything smaller is rounding noise


class Changes:
    """Beyond 5,000 that are not 0, those within 2% of each other are merged at their mean.

    That keeps their number, their signs and their sum, and loses under a ten-thousandth of their mean square.
    """

    def __init__(self) -> None:
        self._zeros = 0
        self._apart = array("d")
        self._bins: dict[int, tuple[int, float]] = {}

    def add(self, changes: Sequence[float | None]) -> None:
        """None is a case that could not be compared."""
        self._zeros += changes.count(0.0)
        self._apart.fromlist(list(filter(None, changes)))
        if len(self._apart) > _MOST_KEPT_APART:
            self._merge()

    def update(self, other: "Changes") -> None:
        self._zeros += other._zeros
        for index, (n, total) in other._bins.items():
            self._add_to_bin(index, n, total)
        self.add(other._apart)

    def counted(self) -> Counter[float]:
        if self._bins:
            self._merge()
        counts = Counter(self._apart)
        counts.update({total / n: n for n, total in self._bins.values()})
        counts[0] += self._zeros
        return +counts

    def _merge(self) -> None:
        values, edges, start = sorted(self._apart), _edges(), 0
        while start < len(values):
            index = bisect_right(edges, values[start])
            end = bisect_left(values, edges[index], start)
            self._add_to_bin(index, end - start, fsum(values[start:end]))
            start = end
        del self._apart[:]

    def _add_to_bin(self, index: int, n: int, total: float) -> None:
        n_before, total_before = self._bins.get(index, (0, 0.0))
        self._bins[index] = n_before + n, total_before + total


@cache
def _edges() -> list[float]:
    sizes = [_SMALLEST]
    while sizes[-1] <= 1:
        sizes.append(sizes[-1] * _STEP)
    return [-size for size in reversed(sizes)] + sizes
