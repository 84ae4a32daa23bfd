"""Which cases a report or a page shows."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from heapq import nsmallest
from itertools import zip_longest
from typing import NamedTuple

from ...schemas.outcome import Marks, Outcome, Pattern
from ...schemas.run import RunSpec
from ..store.browsing import Browsable

KINDS = ("regressed", "improved", "failed", "errored", "flaky")
BINS = 11
_SCAN_STEP = 2000


def kinds_of(spec: RunSpec, outcome: Outcome | None) -> list[str]:
    """As in the gates, the target that others are measured against does not make a case a failure."""
    if outcome is None:
        return ["errored"]
    reference = spec.reference
    judged = [{marks.status for marks in outcome.get(name, ())} for name in spec.targets if name != reference]
    shares = [(_share(outcome.get(old, [])), _share(outcome.get(new, []))) for old, new in spec.pairs]
    moves = [after - before for before, after in shares if before is not None and after is not None]
    holds = (
        any(move < 0 for move in moves),
        any(move > 0 for move in moves),
        any("fail" in statuses for statuses in judged),
        any(map(_has_error, (marks for repeats in outcome.values() for marks in repeats))),
        any({"pass", "fail"} <= {marks.status for marks in outcome.get(name, ())} for name in spec.targets),
    )
    return [kind for kind, held in zip(KINDS, holds, strict=True) if held]


def _has_error(marks: Marks) -> bool:
    return marks.status == "error" or any(mark.status == "error" for mark in marks.scores.values())


def _share(repeats: list[Marks]) -> float | None:
    decided = [marks.status == "pass" for marks in repeats if marks.status in ("pass", "fail")]
    return sum(decided) / len(decided) if decided else None


class Census:
    """One pass over cases: how many are of each kind, the first of each, and where their scores lie."""

    def __init__(self, spec: RunSpec, patterns: Iterable[Pattern], keep: int = 0) -> None:
        self.cases = 0
        self.kinds: Counter[str] = Counter()
        self.histograms: defaultdict[str, dict[str, list[int]]] = defaultdict(dict)
        """By scorer and target: how many values are nearest to 0, 0.1 and so on."""
        self._first: dict[str, list[tuple[int, tuple[str, ...]]]] = {kind: [] for kind in (*KINDS, "")}
        for pattern in patterns:
            kinds, times = tuple(kinds_of(spec, pattern.outcome)), len(pattern.positions)
            self.cases += times
            for kind in kinds or ("",):
                self.kinds[kind] += times
                first = self._first[kind]
                first += [(position, kinds) for position in pattern.positions[:keep]]
                if len(first) > 4 * keep:
                    first[:] = nsmallest(keep, first)
            self._add_values(pattern.outcome or {}, times)

    def _add_values(self, outcome: Outcome, times: int) -> None:
        for target, repeats in outcome.items():
            for marks in repeats:
                for name, mark in marks.scores.items():
                    if mark.value is not None and not mark.play:
                        by_target = self.histograms[name]
                        if target not in by_target:
                            by_target[target] = [0] * BINS
                        by_target[target][round(mark.value * (BINS - 1))] += times

    def by_interest(self) -> Iterator[tuple[int, tuple[str, ...]]]:
        """Each kind takes its turn, so that none crowds out another. Uneventful cases come last."""
        *eventful, others = map(sorted, self._first.values())
        yield from dict.fromkeys(found for turn in zip_longest(*eventful) for found in turn if found)
        yield from others


class Filter(NamedTuple):
    show: str = ""
    tag: str = ""
    q: str = ""


def scan(
    results: Browsable, wanted: Filter, start: int, seconds: float
) -> Iterator[tuple[int, list[str] | None]]:
    """Positions that may match, with their kinds. If time runs out, last comes where to go on, with None.

    A rare match in a million cases takes seconds to find, and no page should wait for that.
    """
    spec, end, deadline = results.run.spec, results.end, time.monotonic() + seconds
    step = _SCAN_STEP // 20
    while start < end:
        positions, found = range(start, min(start + step, end)), {}
        among = sorted(results.mentioning(positions, wanted.q.lower())) if wanted.q else positions
        for pattern in results.patterns_at(among):
            waiting = pattern.outcome is None and results.run.phase == "running"
            kinds = ["waiting"] if waiting else kinds_of(spec, pattern.outcome)
            if wanted.show in ("", *kinds) and wanted.tag in ("", *pattern.profile.tags):
                found |= dict.fromkeys(pattern.positions, kinds)
        for position in sorted(found):
            yield position, found[position]
            if position + 1 < end and time.monotonic() > deadline:
                yield position + 1, None
                return
        start, step = positions.stop, min(2 * step, _SCAN_STEP)
        if start < end and time.monotonic() > deadline:
            yield start, None
            return
