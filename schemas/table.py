"""Many cases' outcomes as columns, with a row for each case.

Built-in functions run down a column at C speed, whether or not cases came out alike, and need no import.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import repeat
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import orjson

from .judges import Cause
from .outcome import CODES, STATUSES, Mark, decode_mark
from .trial import status_of

T = TypeVar("T")
Rows = Sequence[int]
Stored = tuple[int, str, str | None, str | None]
"""A case's position, profile, tier policy and outcome."""
_MOST_BYTES = 2**22  # read at once
_ROW_BYTES = 200  # what a row takes up besides its outcome


class Column:
    """One score of one trial. Statuses are codes."""

    def __init__(
        self, statuses: list[int], values: list[float | None], notes: list[str], advisory: bool
    ) -> None:
        self.statuses, self.values, self.notes, self.advisory = statuses, values, notes, advisory

    def marks(self, *, values: bool = False) -> list[Mark]:
        """Without their values, which only games need, few marks differ."""
        kept = self.values if values else repeat(None)
        return list(map(decode_mark, repeat(self.advisory), self.statuses, kept, self.notes))


class Trials(NamedTuple):
    """One repeat of one target."""

    statuses: list[int]
    lengths: Sequence[int]
    """Of judged outputs, in doublings."""
    scores: dict[str, Column]

    def settle(self) -> None:
        """Works the statuses out again, after a change to the scores."""
        required = [column for column in self.scores.values() if not column.advisory]
        self.statuses[:] = combined_statuses(required, len(self.statuses))


class Table:
    """Cases of one dataset that have the same scorers and trials."""

    def __init__(self, kind: str, layout: str, rows: list[tuple[int, str | None, str, str]]) -> None:
        self.dataset: str
        self.scorers: list[str]
        self.judged: list[str]
        self.pairwise: list[str]
        self.sampled: bool
        self.dataset, self.scorers, self.judged, self.pairwise, self.sampled = orjson.loads(kind)
        self.positions: Sequence[int]
        self.positions, self._strong, self._labels, cells = zip(*rows, strict=True)
        self.rows = range(len(rows))
        self.targets = _columns(layout, cells) if layout else {}
        """Each target's repeats. Empty if these cases never finished."""

    def causes(self, scorer: str) -> list[Cause | None]:
        """Why the audit gave each case to the strong judge, if it did."""
        causes = {text: orjson.loads(text or "{}").get(scorer) for text in set(self._strong)}
        return list(map(causes.__getitem__, self._strong))

    @cached_property
    def tags(self) -> dict[str, list[int]]:
        return _index((tags, rows) for (tags, _, _), rows in self._alike)

    def segments(self, tag: str | None = None) -> dict[str, list[int]]:
        """Among the cases with this tag. Each tag is a segment too."""
        return _index(
            ([*segments, *map(tag_segment, tags)], rows)
            for (tags, segments, _), rows in self._alike
            if tag is None or tag in tags
        )

    @cached_property
    def fields(self) -> dict[str, list[int]]:
        """The segments that are not tags."""
        return _index((segments, rows) for (_, segments, _), rows in self._alike)

    @cached_property
    def feedback(self) -> dict[str | None, list[int]]:
        return _index((drawn[2] or [None], rows) for (_, _, drawn), rows in self._alike if drawn)

    @cached_property
    def draws(self) -> list[tuple[tuple[str, ...], float]]:
        """Each sampled case's stratum and weight."""
        found = {row: (tuple(drawn[1]), drawn[0]) for (_, _, drawn), rows in self._alike for row in rows}
        return list(map(found.__getitem__, self.rows))

    @cached_property
    def _alike(self) -> list[tuple[Any, list[int]]]:
        alike = grouped(self._labels)
        return list(zip(orjson.loads(f"[{','.join(alike)}]"), alike.values(), strict=True))


def tag_segment(tag: str) -> str:
    return f"tag {tag}"


def taken(column: Sequence[T], rows: Rows) -> Sequence[T]:
    """These rows of a column. All of them come in the column's own order."""
    if len(rows) == len(column):
        return column
    return itemgetter(*rows)(column) if len(rows) > 1 else [column[row] for row in rows]


def grouped(column: Iterable[T]) -> dict[T, list[int]]:
    """The rows that hold each value."""
    rows: defaultdict[T, list[int]] = defaultdict(list)
    for row, value in enumerate(column):
        rows[value].append(row)
    return rows


def combined_statuses(columns: Iterable[Column], rows: int, *, may_skip: bool = False) -> list[int]:
    """What these scores come to together. With `may_skip`, skips alone are a skip and not an error."""

    @cache
    def combined(codes: frozenset[int]) -> int:
        statuses = {STATUSES[code] for code in codes}
        return CODES["skipped" if may_skip and statuses == {"skipped"} else status_of(statuses)]

    by_row = zip(*[column.statuses for column in columns], strict=True)
    return list(map(combined, map(frozenset, by_row))) or [combined(frozenset())] * rows


def tables(cases: Iterable[Stored]) -> Iterator[Table]:
    alike: defaultdict[tuple[str, str], list[tuple[int, str | None, str, str]]] = defaultdict(list)
    size = 0
    for position, profile, strong, outcome in cases:
        kind, _, labels = profile.partition("\n")
        layout, _, cells = (outcome or "").partition("\n")
        alike[kind, layout].append((position, strong, labels, cells))
        if (size := size + len(cells) + _ROW_BYTES) > _MOST_BYTES:
            yield from (Table(*key, rows) for key, rows in alike.items())
            alike, size = defaultdict(list), 0
    yield from (Table(*key, rows) for key, rows in alike.items())


def _columns(layout: str, rows: Sequence[str]) -> dict[str, list[Trials]]:
    cells = orjson.loads(f"[{','.join(rows)}]")
    width, targets = len(cells) // len(rows), dict[str, list[Trials]]()
    columns = (cells[at::width] for at in range(width))
    for target, advisory in orjson.loads(layout):
        trials = Trials(next(columns), next(columns), {})
        for name in advisory:
            trials.scores[name] = Column(next(columns), next(columns), next(columns), bool(advisory[name]))
        targets.setdefault(target, []).append(trials)
    return targets


def _index(alike: Iterable[tuple[Iterable[T], list[int]]]) -> dict[T, list[int]]:
    index: defaultdict[T, list[int]] = defaultdict(list)
    for labels, rows in alike:
        for label in set(labels):
            index[label] += rows
    return dict(index)
