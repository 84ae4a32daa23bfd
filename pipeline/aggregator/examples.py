"""Picks the few trials that say most about what went wrong."""

from heapq import nsmallest
from itertools import zip_longest
from math import fsum
from typing import Literal

from ...schemas.base import as_text
from ...schemas.outcome import Marks, Pattern
from ...schemas.run import RunSpec
from ...schemas.summary import Example
from ..store.results import Results

Kind = Literal["regressed", "failed", "errored"]
Pick = tuple[Kind, str, int, int]
SHOWN = 5
_FLAKY_SHOWN = 50
_EXCERPT = 500
_RANKS: dict[Kind, int] = {"regressed": 0, "failed": 1, "errored": 1}


class Examples:
    """The largest regressions come first. Among equals, one of each kind of trouble precedes a second of any."""

    def __init__(self, spec: RunSpec) -> None:
        self._targets, self._reference, self._pairs = spec.targets, spec.reference, spec.pairs
        # The baseline's failures hold no candidate back, unless a gate names it. Its errors can.
        self._excused = {spec.reference} - {gate.target for gate in spec.suite.gates or ()}
        self._groups: dict[tuple[Kind, str, float, str, tuple[str, ...]], list[tuple[int, int]]] = {}

    def add(self, pattern: Pattern) -> None:
        outcome = pattern.outcome or {}
        for target in self._targets:
            trials = outcome.get(target, [])
            statuses = [trial.status for trial in trials]
            trouble = "fail" if "fail" in statuses and target not in self._excused else "error"
            if trouble not in statuses:
                continue
            repeat = statuses.index(trouble)
            status, scores = trials[repeat]
            before = [outcome.get(baseline) for baseline, candidate in self._pairs if candidate == target]
            passed = [old for old in before if old and all(trial.status == "pass" for trial in old)]
            kind: Kind = "errored" if status == "error" else "regressed" if passed else "failed"
            drop = round(max(map(_mean, passed)) - _mean(trials), 3) if kind == "regressed" else 0
            causes = tuple(
                name for name, mark in scores.items() if mark.status == status and not mark.advisory
            )
            group = self._groups.setdefault((kind, target, drop, pattern.profile.dataset, causes), [])
            if len(group) < SHOWN:
                group += [(position, repeat) for position in pattern.positions[:SHOWN]]

    def chosen(self, results: Results) -> list[Example]:
        tiers: dict[tuple[bool, int, float], list[list[Pick]]] = {}
        for (kind, target, drop, *_), group in self._groups.items():
            rank = (target == self._reference, _RANKS[kind], -drop)
            tiers.setdefault(rank, []).append([(kind, target, *found) for found in group])
        order: list[Pick] = [
            pick for rank in sorted(tiers) for turn in zip_longest(*tiers[rank]) for pick in turn if pick
        ]
        return [_example(results, *pick) for pick in order[:SHOWN]]


class Flaky:
    """The first cases that both passed and failed."""

    def __init__(self, spec: RunSpec) -> None:
        self._positions: dict[str, list[int]] = {name: [] for name in spec.targets if spec.suite.repeats > 1}

    def add(self, pattern: Pattern) -> None:
        for target, first in self._positions.items():
            if pattern.outcome and {"pass", "fail"} <= {trial.status for trial in pattern.outcome[target]}:
                first[:] = nsmallest(_FLAKY_SHOWN, first + pattern.positions[:_FLAKY_SHOWN])

    def named(self, results: Results) -> dict[str, list[str]]:
        return {
            target: [f"{job.dataset}/{job.case.id}" for job in map(results.job, positions)]
            for target, positions in self._positions.items()
        }


def _mean(trials: list[Marks]) -> float:
    values = [m.value for one in trials for m in one.scores.values() if not (m.advisory or m.value is None)]
    return fsum(values) / len(values) if values else 0


def _example(results: Results, kind: Kind, target: str, position: int, repeat: int) -> Example:
    job = results.job(position)
    trial = next(trial for trial in job.known if (trial.target, trial.repeat) == (target, repeat))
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
