"""Which cases a report or a page shows."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

from ...schemas.outcome import ERROR, FAIL, PASS
from ...schemas.run import RunSpec
from ...schemas.table import Table, grouped
from ..store.browsing import Browsable

Kinds = tuple[str, ...]
KINDS = ("regressed", "improved", "failed", "errored", "flaky")
BINS = 11
_SCAN_STEP = 2000


def kinds_in(spec: RunSpec, table: Table) -> list[Kinds]:
    """Of each row."""
    if not table.targets:
        return [("errored",)] * len(table.rows)
    names, trials = zip(*((name, one) for name, ones in table.targets.items() for one in ones), strict=True)

    @cache
    def kinds(statuses: tuple[int, ...], errored: bool) -> Kinds:
        by_target = {name: [statuses[at] for at in places] for name, places in grouped(names).items()}
        return _kinds(spec, defaultdict(list, by_target), errored)

    statuses = [trial.statuses for trial in trials]
    of_scores = [score.statuses for trial in trials for score in trial.scores.values()]
    errored = (ERROR in row for row in zip(*statuses, *of_scores, strict=True))
    return list(map(kinds, zip(*statuses, strict=True), errored))


def _kinds(spec: RunSpec, statuses: dict[str, list[int]], errored: bool) -> Kinds:
    """As in the gates, the target that others are measured against does not make a case a failure."""
    shares = [(_share(statuses[old]), _share(statuses[new])) for old, new in spec.pairs]
    moves = [after - before for before, after in shares if before is not None and after is not None]
    holds = (
        any(move < 0 for move in moves),
        any(move > 0 for move in moves),
        any(FAIL in statuses[name] for name in spec.targets if name != spec.reference),
        errored,
        any({PASS, FAIL} <= set(statuses[name]) for name in spec.targets),
    )
    return tuple(kind for kind, held in zip(KINDS, holds, strict=True) if held)


def _share(statuses: list[int]) -> float | None:
    decided = statuses.count(PASS) + statuses.count(FAIL)
    return statuses.count(PASS) / decided if decided else None


class Census:
    """One pass over cases: how many are of each kind, the first of each, and where their scores lie."""

    def __init__(self, spec: RunSpec, tables: Iterable[Table], keep: int = 0) -> None:
        self.cases = 0
        self.kinds: Counter[str] = Counter()
        self.histograms: defaultdict[str, dict[str, list[int]]] = defaultdict(dict)
        """By scorer and target: how many values are nearest to 0, 0.1 and so on."""
        self._first: dict[str, list[tuple[int, Kinds]]] = {kind: [] for kind in (*KINDS, "")}
        for table in tables:
            self.cases += len(table.rows)
            for kinds, rows in grouped(kinds_in(spec, table)).items():
                found = [(table.positions[row], kinds) for row in rows[:keep]]
                for kind in kinds or ("",):
                    self.kinds[kind] += len(rows)
                    self._first[kind] = sorted(self._first[kind] + found)[:keep]
            self._add_values(table)

    def _add_values(self, table: Table) -> None:
        for target, repeats in table.targets.items():
            for name, score in (item for trial in repeats for item in trial.scores.items()):
                if name.partition("@")[0] in table.pairwise:
                    continue
                for value, times in Counter(score.values).items():
                    if value is not None:
                        bins = self.histograms[name].setdefault(target, [0] * BINS)
                        bins[round(value * (BINS - 1))] += times

    def by_interest(self) -> Iterator[tuple[int, Kinds]]:
        """Each kind takes its turn, so that none crowds out another. Uneventful cases come last."""
        *eventful, others = self._first.values()
        yield from dict.fromkeys(found for turn in zip_longest(*eventful) for found in turn if found)
        yield from others


class Filter(NamedTuple):
    show: str = ""
    tag: str = ""
    q: str = ""


def scan(
    results: Browsable, wanted: Filter, start: int, seconds: float
) -> Iterator[tuple[int, Kinds | None]]:
    """Positions that may match, with their kinds. If time runs out, last comes where to go on, with None.

    A rare match in a million cases takes seconds to find, and no page should wait for that.
    """
    spec, end, deadline = results.run.spec, results.end, time.monotonic() + seconds
    step = _SCAN_STEP // 20
    while start < end:
        positions, found = range(start, min(start + step, end)), {}
        among = sorted(results.mentioning(positions, wanted.q.lower())) if wanted.q else positions
        for table in results.tables_at(among):
            waiting = not table.targets and results.run.phase == "running"
            kinds = [("waiting",)] * len(table.rows) if waiting else kinds_in(spec, table)
            rows = table.tags.get(wanted.tag, ()) if wanted.tag else table.rows
            found |= {table.positions[row]: kinds[row] for row in rows if wanted.show in ("", *kinds[row])}
        for position in sorted(found):
            yield position, found[position]
            if position + 1 < end and time.monotonic() > deadline:
                yield position + 1, None
                return
        start, step = positions.stop, min(2 * step, _SCAN_STEP)
        if start < end and time.monotonic() > deadline:
            yield start, None
            return
