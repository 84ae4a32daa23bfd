"""Counts a run's outcomes by target and scope, in one pass. Statistics work from these counts alone."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from math import fsum
from typing import NamedTuple, Protocol

from ...schemas.outcome import Mark, Marks, Outcome, Pattern
from ...schemas.run import RunSpec
from ...schemas.trial import Status
from ...schemas.work import Profile
from .scopes import Measure, Where, measures, scopes

_UNFINISHED = Marks("error", {})
_MOST_WAITING = 100_000
_Repeats = tuple[tuple[Status, tuple[float, ...]], ...]


class Counts(NamedTuple):
    """Of one case's repeats. A pairwise game counts as two trials, so that a tie is one of each."""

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


class Drawn(NamedTuple):
    """Of one sampled case."""

    dataset: str
    stratum: tuple[str, ...]
    weight: float
    counts: Counts


@dataclass
class Tally:
    cases: Counter[Counts] = field(default_factory=Counter)
    values: Counter[float] = field(default_factory=Counter)
    drawn: Counter[Drawn] = field(default_factory=Counter)
    """Those of the cases that were sampled from logs."""

    def add(self, other: "Tally", profile: Profile) -> None:
        self.cases.update(other.cases)
        self.values.update(other.values)
        for counts, times in other.cases.items() if profile.weight else ():
            self.drawn[Drawn(profile.dataset, profile.stratum, profile.weight, counts)] += times

    def weighted(self) -> Counter[tuple[float, Counts]]:
        """Each sample's weights average 1, so that it does not drown the datasets beside it."""
        means = {}
        for dataset in {case.dataset for case in self.drawn}:
            own = [(case.weight, n) for case, n in self.drawn.items() if case.dataset == dataset]
            means[dataset] = fsum(weight * n for weight, n in own) / sum(n for _, n in own)
        found = Counter({(1.0, counts): times for counts, times in self.cases.items()})
        for case, times in self.drawn.items():
            found[1.0, case.counts] -= times
            found[case.weight / means[case.dataset], case.counts] += times
        return +found

    def moved(self, passes: int) -> "Tally":
        """With so many of the sampled trials turned from failures to passes, or back, spread over the strata."""
        step, moved = 1 if passes > 0 else -1, Counter(self.drawn)
        able = sorted(
            (case, n)
            for case, n in self.drawn.items()
            if (case.counts.failed if step > 0 else case.counts.passed)
        )
        share, seen = min(1, abs(passes) / sum(n for _, n in able)) if able else 0, 0
        for case, times in able:
            turned = round(share * (seen + times)) - round(share * seen)
            counts = case.counts._replace(passed=case.counts.passed + step, failed=case.counts.failed - step)
            moved.update({case: -turned, case._replace(counts=counts): turned})
            seen += times
        return Tally(self.cases, self.values, +moved)

    @property
    def total(self) -> Counts:
        return Counts(
            *(sum(counts[kind] * times for counts, times in self.cases.items()) for kind in range(4))
        )


Pairs = Counter[tuple[Counts, Counts]]
"""How many cases had each result for the baseline and the candidate."""
Meeting = tuple[str, str, Where]


class Tallies:
    def __init__(self, spec: RunSpec) -> None:
        self.rates: defaultdict[tuple[str, Where], Tally] = defaultdict(Tally)
        self.pairs: defaultdict[Meeting, Pairs] = defaultdict(Counter)
        self.changes: defaultdict[Meeting, Counter[float]] = defaultdict(Counter)
        """Of cases' mean scores."""
        self.segments: defaultdict[Where, set[Where]] = defaultdict(set)
        self.scopes: set[Where] = set()
        self.pairwise: set[str | None] = set()
        self.sampled: set[str] = set()
        """The datasets that are samples of traffic."""
        self.feedback: defaultdict[tuple[str, str], defaultdict[str | None, Tally]]
        self.feedback = defaultdict(lambda: defaultdict(Tally))
        self.spec, self._compared, self._rivals = spec, spec.pairs, spec.rivals
        self._measures = lru_cache(maxsize=4096)(self._measures_of)
        # Patterns that differ are mostly alike for any one measure, so they are spread over scopes together.
        self._waiting: defaultdict[tuple[Profile, Measure], Counter[tuple[tuple[str, _Repeats], ...]]]
        self._waiting, self._added = defaultdict(Counter), 0

    def add(self, pattern: Pattern) -> None:
        profile, outcome, times = pattern.profile, self.completed(pattern.outcome), len(pattern.positions)
        for measure, places in self._measures(profile).items():
            if measure.pairwise:
                self._add_games(measure, places, outcome, times)
            else:
                read = tuple(
                    [(target, tuple(map(measure.read, trials))) for target, trials in outcome.items()]
                )
                self._waiting[profile, measure][read] += times
        self._added += 1
        if not self._added % _MOST_WAITING:
            self.settle()

    def settle(self) -> None:
        for (profile, measure), alike in self._waiting.items():
            self._spread(profile, measure, alike)
        self._waiting.clear()

    def completed(self, outcome: Outcome | None) -> Outcome:
        """A trial that never finished is an error."""
        spec = self.spec
        if outcome is not None:
            return outcome
        borrowed = {name: [_UNFINISHED] * spec.baseline.repeats for name in spec.borrowed if spec.baseline}
        return {name: [_UNFINISHED] * spec.suite.repeats for name in spec.targets} | borrowed

    def _measures_of(self, profile: Profile) -> dict[Measure, set[Where]]:
        suite = self.spec.suite
        found = {measure: scopes(suite, profile, measure) for measure in measures(suite, profile)}
        self.pairwise.update(profile.pairwise)
        for where in set[Where]().union(*found.values()):
            (self.segments[where._replace(segment=None)] if where.segment else self.scopes).add(where)
        return found

    def _spread(
        self, profile: Profile, measure: Measure, alike: Counter[tuple[tuple[str, _Repeats], ...]]
    ) -> None:
        rates: defaultdict[str, Tally] = defaultdict(Tally)
        pairs = {pair: Pairs() for pair in self._compared}
        changes = {pair: Counter[float]() for pair in self._compared}
        for read, times in alike.items():
            cases = {target: _case(repeats) for target, repeats in read}
            for target, (counts, values, _) in cases.items():
                rates[target].cases[counts] += times
                for value in values:
                    rates[target].values[value] += times
            for pair in self._compared:
                if pair[0] in cases:  # else the case is new, or was edited, since the baseline run
                    before, after = cases[pair[0]], cases[pair[1]]
                    pairs[pair][before.counts, after.counts] += times
                    if before.mean is not None and after.mean is not None:
                        changes[pair][round(after.mean - before.mean, 9)] += times
        if profile.weight and measure == Measure():
            self.sampled.add(profile.dataset)
            for target, tally in rates.items():
                for label in profile.feedback or (None,):
                    self.feedback[profile.dataset, target][label].add(tally, profile)
        for where in self._measures(profile)[measure]:
            for target, tally in rates.items():
                self.rates[target, where].add(tally, profile)
            for pair in filter(pairs.get, self._compared):
                self.pairs[*pair, where].update(pairs[pair])
                if not where.segment:
                    self.changes[*pair, where].update(changes[pair])

    def _add_games(self, measure: Measure, places: set[Where], outcome: Outcome, times: int) -> None:
        for target, rivals in self._rivals.items():
            for rival in filter(outcome.get, rivals):
                ours = _halves([measure.game(trial, rivals, rival) for trial in outcome[target]])
                theirs = ours._replace(passed=ours.failed, failed=ours.passed)
                for where in places:
                    self.pairs[rival, target, where][theirs, ours] += times


class Reader(Protocol):
    def add(self, pattern: Pattern) -> None: ...


def tallied(spec: RunSpec, patterns: Iterable[Pattern], *others: Reader) -> Tallies:
    """The `others` see each pattern in the same pass."""
    tallies = Tallies(spec)
    for pattern in patterns:
        for reader in (tallies, *others):
            reader.add(pattern)
    tallies.settle()
    return tallies


class _Case(NamedTuple):
    counts: Counts
    values: list[float]
    mean: float | None
    """None if a repeat errored."""


@lru_cache(maxsize=2**16)
def _case(repeats: _Repeats) -> _Case:
    statuses = [status for status, _ in repeats]
    values = [value for _, some in repeats for value in some]
    counts = Counts(*map(statuses.count, ("pass", "fail", "error", "skipped")))
    return _Case(counts, values, fsum(values) / len(values) if values and not counts.errored else None)


def _halves(games: list[Mark]) -> Counts:
    results = [game.verdict for game in games if game.verdict is not None]
    won, statuses = round(2 * sum(results)), [game.status for game in games]
    return Counts(won, 2 * len(results) - won, 2 * statuses.count("error"), 2 * statuses.count("skipped"))
