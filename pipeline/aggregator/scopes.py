"""The parts of a run that are counted apart, and what a trial comes to in each."""

from collections.abc import Iterator
from typing import NamedTuple

from ...schemas.gate import Gate
from ...schemas.outcome import Mark, Marks, game_name
from ...schemas.suite import Suite
from ...schemas.trial import Status, status_of
from ...schemas.work import Profile

Side = tuple[str, str | None]
"""A target, and for a pairwise score its rival."""
_UNSCORED = Mark("error")


class Where(NamedTuple):
    """None means all."""

    dataset: str | None = None
    tag: str | None = None
    scorer: str | None = None
    aspect: str | None = None
    segment: str | None = None


class Measure(NamedTuple):
    """Whole trials, one scorer's scores, or an aspect."""

    scorer: str | None = None
    aspect: str | None = None
    members: tuple[str, ...] = ()
    """The aspect's scorers that apply to the case."""
    pairwise: bool = False

    def marks(self, trial: Marks) -> dict[str, Mark]:
        """Those that decide it. Advisory scores decide an aspect only if it has no others."""
        if self.scorer is not None:
            return {self.scorer: trial.scores.get(self.scorer, _UNSCORED)}
        named = {name: trial.scores.get(name, _UNSCORED) for name in self.members}
        return {name: mark for name, mark in (named or trial.scores).items() if not mark.advisory} or named

    def read(self, trial: Marks) -> tuple[Status, tuple[float, ...]]:
        """The status, and the values behind it."""
        if self.scorer is not None:
            mark = trial.scores.get(self.scorer, _UNSCORED)
            return mark.status, () if mark.value is None else (mark.value,)
        marks = self.marks(trial).values()
        values = tuple([mark.value for mark in marks if mark.value is not None])
        if self.aspect is None:
            return trial.status, values
        statuses = {mark.status for mark in marks}
        return "skipped" if statuses == {"skipped"} else status_of(statuses), values

    def game(self, trial: Marks, rivals: list[str], rival: str) -> Mark:
        return trial.scores.get(game_name(self.scorer or "", rivals, rival), _UNSCORED)


def gates_of(suite: Suite) -> list[Gate]:
    return [Gate(min_pass_rate=1)] if suite.gates is None else suite.gates


def measures(suite: Suite, profile: Profile) -> Iterator[Measure]:
    yield Measure()
    for name in profile.scorers:
        yield Measure(name, pairwise=name in profile.pairwise)
    for aspect, names in suite.aspects.items():
        if members := tuple(name for name in names if name in profile.scorers):
            yield Measure(aspect=aspect, members=members)


def gate_scopes(suite: Suite, profile: Profile, measure: Measure) -> Iterator[tuple[Gate, Where]]:
    for gate in gates_of(suite):
        if (gate.scorer, gate.aspect) == measure[:2] and gate.covers(profile, suite.aspects):
            yield gate, Where(profile.dataset, gate.tag, gate.scorer, gate.aspect)


def scopes(suite: Suite, profile: Profile, measure: Measure) -> set[Where]:
    """Everywhere that a case counts."""
    dataset = profile.dataset
    found = {Where(within, None, measure.scorer, measure.aspect) for within in (None, dataset)}
    segmented = set[Where]()
    if measure == Measure():
        found |= {Where(within, tag) for tag in profile.tags for within in (None, dataset)}
        segmented.add(Where(dataset))
    for gate, where in gate_scopes(suite, profile, measure):
        found.add(where)
        if gate.no_regression:
            segmented.add(where)
    segments = [*(f"tag {tag}" for tag in profile.tags), *profile.segments]
    return found | {where._replace(segment=segment) for where in segmented for segment in segments}
