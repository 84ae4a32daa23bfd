"""Counts a run's outcomes by target and scope, in one pass. Statistics work from these counts alone."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from ...schemas.outcome import Mark, Marks, Outcome, Pattern
from ...schemas.run import RunSpec
from ...schemas.work import Profile

_UNFINISHED = Marks("error", {})
_UNSCORED = Mark("error")


class Where(NamedTuple):
    """None means all."""

    dataset: str | None = None
    tag: str | None = None
    scorer: str | None = None


class Counts(NamedTuple):
    """Of one case's repeats."""

    passed: int
    failed: int
    errored: int
    skipped: int

    @property
    def share(self) -> float | None:
        return self.passed / (self.passed + self.failed) if self.passed + self.failed else None

    def share_if(self, *, errors_pass: bool) -> float | None:
        counted = self.passed + self.failed + self.errored
        return (self.passed + errors_pass * self.errored) / counted if counted else None


@dataclass
class Tally:
    cases: Counter[Counts] = field(default_factory=Counter)
    value_sum: float = 0
    values: int = 0
    minimum: float | None = None

    def add(self, counts: Counts, values: list[float], times: int) -> None:
        self.cases[counts] += times
        if values:
            self.value_sum += sum(values) * times
            self.values += len(values) * times
            self.minimum = min(values) if self.minimum is None else min(self.minimum, *values)

    @property
    def total(self) -> Counts:
        return Counts(
            *(sum(counts[kind] * times for counts, times in self.cases.items()) for kind in range(4))
        )


Pairs = Counter[tuple[Counts, Counts]]
"""How many cases had each result for the baseline and the candidate."""


class Tallies:
    def __init__(self, spec: RunSpec) -> None:
        self.rates: defaultdict[tuple[str, Where], Tally] = defaultdict(Tally)
        self.pairs: defaultdict[tuple[str, str, Where], Pairs] = defaultdict(Counter)
        self._spec, self._compared = spec, spec.pairs
        self._scopes = lru_cache(maxsize=4096)(self._scopes_of)

    def add(self, pattern: Pattern) -> None:
        outcome, times = self.completed(pattern.outcome), len(pattern.positions)
        for scorer, scopes in self._scopes(pattern.profile).items():
            counts: dict[str, Counts] = {}
            for target, trials in outcome.items():
                counts[target], values = _measured(trials, scorer)
                for where in scopes:
                    self.rates[target, where].add(counts[target], values, times)
            for baseline, candidate in self._compared:
                if baseline in counts:  # else the case is new, or was edited, since the baseline run
                    for where in scopes:
                        self.pairs[baseline, candidate, where][counts[baseline], counts[candidate]] += times

    def completed(self, outcome: Outcome | None) -> Outcome:
        """A trial that never finished is an error."""
        spec = self._spec
        if outcome is not None:
            return outcome
        borrowed = {name: [_UNFINISHED] * spec.baseline.repeats for name in spec.borrowed if spec.baseline}
        return {name: [_UNFINISHED] * spec.suite.repeats for name in spec.targets} | borrowed

    def _scopes_of(self, profile: Profile) -> dict[str | None, list[Where]]:
        dataset = profile.dataset
        scopes = {
            name: [Where(scorer=name), Where(dataset, scorer=name)] for name in (None, *profile.scorers)
        }
        scopes[None] += [Where(within, tag) for tag in profile.tags for within in (None, dataset)]
        for gate in self._spec.suite.gates or ():
            where = Where(dataset, gate.tag, gate.scorer)
            if gate.covers(profile) and where not in scopes[gate.scorer]:
                scopes[gate.scorer].append(where)
        return scopes


def _measured(trials: list[Marks], scorer: str | None) -> tuple[Counts, list[float]]:
    if scorer is None:
        statuses = [trial.status for trial in trials]
        marks = [mark for trial in trials for mark in trial.scores.values() if not mark.advisory]
    else:
        marks = [trial.scores.get(scorer, _UNSCORED) for trial in trials]
        statuses = [mark.status for mark in marks]
    counts = Counts(*map(statuses.count, ("pass", "fail", "error", "skipped")))
    return counts, [mark.value for mark in marks if mark.value is not None]
