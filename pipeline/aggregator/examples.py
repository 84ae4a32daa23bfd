"""Picks the few trials that say most about what went wrong."""

from heapq import nlargest, nsmallest
from operator import attrgetter
from typing import Literal, NamedTuple

from ...schemas.base import as_text
from ...schemas.outcome import ERROR, FAIL, PASS
from ...schemas.run import RunSpec
from ...schemas.summary import Example
from ...schemas.table import Rows, Table, grouped, taken
from ...schemas.trial import Trial
from ..store.results import NEVER_FINISHED, Results
from .counts import Counts
from .readings import Reading
from .scopes import Measure

Kind = Literal["regressed", "failed", "errored"]
SHOWN = 5
_FLAKY_SHOWN = 50
_EXCERPT = 500
_Rank = tuple[bool, bool, float]
_Trouble = tuple[Kind, str, str, tuple[str, ...]]
"""With the target, the dataset and the scorers that caused it."""


class Pick(NamedTuple):
    kind: Kind
    target: str
    position: int
    repeat: int


class Examples:
    """The largest regressions come first. Among equals, one of each kind of trouble precedes a second of any."""

    def __init__(self, spec: RunSpec) -> None:
        self._targets, self._reference, self._pairs = spec.targets, spec.reference, spec.pairs
        # The baseline's failures hold no candidate back, unless a gate names it. Its errors can.
        self._excused = {spec.reference} - {gate.target for gate in spec.suite.gates or ()}
        self._best: dict[_Rank, dict[_Trouble, list[Pick]]] = {}

    def add(self, table: Table, readings: dict[str, Reading]) -> None:
        for target in self._targets:
            reading, last = readings[target], target == self._reference
            minded = self._trouble(target) == FAIL
            drops: dict[int, float] = {}
            for baseline, candidate in self._pairs:
                if minded and candidate == target and baseline in readings:
                    for row, drop in _drops(readings[baseline], reading):
                        drops[row] = max(drops.get(row, drop), drop)
            for drop in nlargest(SHOWN, set(drops.values())):
                if self._has_room(rank := (last, False, -drop)):
                    self._keep(rank, table, target, sorted(row for row, own in drops.items() if own == drop))
            if self._has_room(rank := (last, True, 0)):
                troubled = reading.rows_where(_is_troubled if minded else attrgetter("errored"))
                self._keep(rank, table, target, [row for row in troubled if row not in drops])

    def chosen(self, results: Results) -> list[Example]:
        picks: list[Pick] = []
        for _, tier in sorted(self._best.items()):
            picks += [alike[turn] for turn in range(SHOWN) for alike in tier.values() if turn < len(alike)]
        return [_example(results, *pick) for pick in picks[:SHOWN]]

    def _trouble(self, target: str) -> int:
        return ERROR if target in self._excused else FAIL

    def _has_room(self, rank: _Rank) -> bool:
        ahead = (picks for other, tier in self._best.items() if other < rank for picks in tier.values())
        return sum(map(len, ahead)) < SHOWN

    def _keep(self, rank: _Rank, table: Table, target: str, rows: Rows) -> None:
        tier, repeats = self._best.setdefault(rank, {}), table.targets[target]
        columns = [one.statuses for trials in repeats for one in (trials, *trials.scores.values())]
        for alike in grouped(zip(*[taken(column, rows) for column in columns], strict=True)).values():
            if len(tier) == SHOWN:
                break
            first = rows[alike[0]]
            codes = [trials.statuses[first] for trials in repeats]
            repeat = codes.index(status := self._trouble(target) if FAIL in codes else ERROR)
            deciding = Measure().deciding(repeats[repeat])
            causes = tuple(name for name, column in deciding.items() if column.statuses[first] == status)
            kind: Kind = "errored" if status == ERROR else "failed" if rank[1] else "regressed"
            picks = tier.setdefault((kind, target, table.dataset, causes), [])
            picks += [
                Pick(kind, target, table.positions[rows[n]], repeat) for n in alike[: SHOWN - len(picks)]
            ]


class Flaky:
    """The first cases that both passed and failed."""

    def __init__(self, spec: RunSpec) -> None:
        self._positions: dict[str, list[int]] = {name: [] for name in spec.targets if spec.suite.repeats > 1}

    def add(self, table: Table) -> None:
        for target, first in self._positions.items():
            if target in table.targets and (len(first) < _FLAKY_SHOWN or table.positions[0] < first[-1]):
                cases = zip(table.positions, *[one.statuses for one in table.targets[target]], strict=True)
                flaky = [position for position, *codes in cases if PASS in codes and FAIL in codes]
                first[:] = nsmallest(_FLAKY_SHOWN, first + flaky)

    def named(self, results: Results) -> dict[str, list[str]]:
        return {
            target: [f"{job.dataset}/{job.case.id}" for job in map(results.job, positions)]
            for target, positions in self._positions.items()
        }


def _is_troubled(counts: Counts) -> bool:
    return bool(counts.failed or counts.errored)


def _drops(before: Reading, after: Reading) -> list[tuple[int, float]]:
    """The rows that fail where the baseline always passed, and how far the mean score fell in each."""
    rows = sorted(set(after.rows_where(attrgetter("failed"))).difference(before.rows_where(_is_troubled)))
    means = zip(rows, taken(before.means, rows), taken(after.means, rows), strict=True)
    return [(row, 0 if old is None or new is None else round((old - new) * 1000)) for row, old, new in means]


def _example(results: Results, kind: Kind, target: str, position: int, repeat: int) -> Example:
    job = results.job(position)
    known = {(trial.target, trial.repeat): trial for trial in job.known}
    # Where two runs are set side by side, a case that one of them never finished is an example too.
    trial = known.get((target, repeat)) or Trial(target=target, output=NEVER_FINISHED)
    reasons = {
        name: score.reason[:_EXCERPT]
        for name, score in trial.scores.items()
        if score.status == trial.status and not score.advisory
    }
    if trial.output.error:
        reasons = {"target": trial.output.error}
    elif trial.output.finish != "stop":
        reasons["target"] = (
            "the answer was cut off" if trial.output.finish == "length" else "the model refused"
        )
    return Example(
        kind=kind,
        dataset=job.dataset,
        case_id=job.case.id,
        target=target,
        input=as_text(job.case.input or "")[:_EXCERPT],
        output=trial.output.text[:_EXCERPT],
        reasons=reasons or {"scorers": "nothing scored this trial; give it a scorer that is not advisory"},
    )
