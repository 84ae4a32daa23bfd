"""What each case of a table comes to, for one target and measure."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import compress, repeat
from math import fsum, inf
from typing import Any

from ...schemas.outcome import ERROR, FAIL, PASS, SKIPPED, Mark
from ...schemas.table import Column, Rows, Table, Trials, combined_statuses, taken
from .counts import Counts, Drawn, Tally
from .scopes import Measure

# A case's `Counts` are packed into one number, which is far quicker to count than a tuple.
_BITS = 20
_ONE = [1 << _BITS * status for status in (PASS, FAIL, ERROR, SKIPPED)]


@lru_cache(maxsize=4096)
def unpacked(packed: int) -> Counts:
    return Counts(*(packed // one % (1 << _BITS) for one in _ONE))


class Reading:
    def __init__(self, table: Table, measure: Measure, repeats: list[Trials]) -> None:
        self._table = table
        deciding = [list(measure.deciding(trials).values()) for trials in repeats]
        self._statuses = [
            _statuses(measure, trials, columns) for trials, columns in zip(repeats, deciding, strict=True)
        ]
        self._values: list[Sequence[float | None]] = [one.values for columns in deciding for one in columns]
        self.counts: Sequence[int] = _summed([[_ONE[code] for code in one] for one in self._statuses])
        """Packed."""

    def tally(self, rows: Rows) -> Tally:
        counts, table = taken(self.counts, rows), self._table
        tally = Tally(Counter({unpacked(packed): n for packed, n in Counter(counts).items()}))
        if table.sampled:
            for (draw, packed), n in Counter(zip(taken(table.draws, rows), counts, strict=True)).items():
                tally.drawn[Drawn(table.dataset, *draw, unpacked(packed))] = n
        if self._values:
            sizes = self._sizes
            tally.values = len(rows) * len(self._values) if sizes is None else sum(taken(sizes, rows))
            tally.value_sum, tally.minimum = fsum(taken(self._sums, rows)), min(taken(self._lows, rows))
        return tally

    def rows_where(self, holds: Callable[[Counts], object]) -> list[int]:
        wanted = {packed for packed in set(self.counts) if holds(unpacked(packed))}
        return list(compress(self._table.rows, map(wanted.__contains__, self.counts)))

    def changes_from(self, before: "Reading") -> list[float | None]:
        """In each case's mean score."""
        means = zip(before.means, self.means, strict=True)
        return [None if old is None or new is None else new - old for old, new in means]

    @cached_property
    def means(self) -> Sequence[float | None]:
        """None where a repeat errored, or nothing has a value."""
        means: Sequence[float | None]
        if len(self._values) <= 1:
            means = self._values[0] if self._values else [None] * len(self.counts)
        else:
            sizes = self._sizes or repeat(len(self._values))
            means = [total / n if n else None for total, n in zip(self._sums, sizes, strict=False)]
        for codes in self._statuses:
            if ERROR in codes:
                means = [None if code == ERROR else mean for code, mean in zip(codes, means, strict=True)]
        return means

    @cached_property
    def _sizes(self) -> Sequence[int] | None:
        """How many values each case has. None if no value is missing."""
        if not any(None in values for values in self._values):
            return None
        return _summed([[value is not None for value in values] for values in self._values])

    @cached_property
    def _sums(self) -> Sequence[float]:
        return _summed(self._filled(0.0))

    @cached_property
    def _lows(self) -> Sequence[float]:
        lows, *others = self._filled(inf)
        for values in others:  # twice as quick as calling `min` for each case
            lows = [low if low < value else value for low, value in zip(lows, values, strict=True)]
        return lows

    def _filled(self, blank: float) -> list[Sequence[float]]:
        if self._sizes is None:
            return self._values  # pyright: ignore[reportReturnType]
        return [[blank if value is None else value for value in values] for values in self._values]


def game_counts(games: list[Column]) -> Sequence[int]:
    """Packed, over a case's repeats. A game counts as two trials, so that a tie is one of each."""
    marks = [column.marks(values=True) for column in games]
    halves = {mark: _halves(mark) for column in marks for mark in set(column)}
    return _summed([list(map(halves.__getitem__, column)) for column in marks])


def _halves(game: Mark) -> int:
    if game.verdict is None:
        return 2 * _ONE[SKIPPED if game.status == "skipped" else ERROR]
    won = round(2 * game.verdict)
    return won * _ONE[PASS] + (2 - won) * _ONE[FAIL]


def _statuses(measure: Measure, trials: Trials, deciding: list[Column]) -> Sequence[int]:
    if measure.scorer is not None:
        return deciding[0].statuses
    if measure.aspect is None:
        return trials.statuses
    return combined_statuses(deciding, len(trials.statuses), may_skip=True)


def _summed(columns: Sequence[Sequence[Any]]) -> Sequence[Any]:
    return columns[0] if len(columns) == 1 else list(map(sum, zip(*columns, strict=True)))
