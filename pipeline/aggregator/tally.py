"""Counts a run's outcomes by target and scope, in one pass."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import Any, Protocol

from ...schemas.outcome import ERROR, game_name
from ...schemas.run import RunSpec
from ...schemas.table import Rows, Table, Trials, taken
from ..statistics.changes import Changes
from .counts import Pairs, Tally, mean_weight
from .readings import Reading, game_counts, unpacked
from .scopes import Measure, Where, column_of, measures, scopes, wider

Meeting = tuple[str, str, Where]
"""A baseline, a candidate and a scope."""


class Reader(Protocol):
    def add(self, table: Table) -> None: ...


class Tallies:
    def __init__(
        self,
        spec: RunSpec,
        tables: Iterable[Table],
        *others: Reader,
        on_trials: Callable[[Table, dict[str, Reading]], None] = lambda table, readings: None,
    ) -> None:
        """In the same pass the `others` see each table, and `on_trials` each target's whole trials."""
        self._on_trials = on_trials
        self.spec = spec
        self.rates: defaultdict[tuple[str, Where], Tally] = defaultdict(Tally)
        self.pairs: defaultdict[Meeting, Pairs] = defaultdict(Counter)
        self.changes: defaultdict[Meeting, Changes] = defaultdict(Changes)
        """Of cases' mean scores."""
        self.segments: defaultdict[Where, set[Where]] = defaultdict(set)
        self.scopes: set[Where] = set()
        self.pairwise: set[str | None] = set()
        self.sampled: set[str] = set()
        """The datasets that are samples of traffic."""
        self.feedback: defaultdict[tuple[str, str], defaultdict[str | None, Tally]]
        self.feedback = defaultdict(lambda: defaultdict(Tally))
        self._counted: set[Where] = set()
        for table in tables:
            self._add(table)
            for reader in others:
                reader.add(table)
        self._widen()

    def _add(self, table: Table) -> None:
        suite, targets = self.spec.suite, table.targets or self._unfinished(table)
        self.pairwise.update(table.pairwise)
        for measure in measures(suite, table):
            places = scopes(suite, table, measure)
            self._counted.update(places)
            if measure.pairwise:
                self._add_games(table, targets, measure.scorer or "", places)
                continue
            readings = {target: Reading(table, measure, repeats) for target, repeats in targets.items()}
            for target, reading in readings.items():
                for where, rows in places.items():
                    self.rates[target, where].update(reading.tally(rows))
                if table.sampled and measure == Measure():
                    self.sampled.add(table.dataset)
                    for label, rows in table.feedback.items():
                        self.feedback[table.dataset, target][label].update(reading.tally(rows))
            if table.targets and measure == Measure():
                self._on_trials(table, readings)
            for pair in self.spec.pairs:
                if pair[0] in readings:  # else the cases are new, or were edited, since the baseline run
                    self._compare(table, pair, readings[pair[0]], readings[pair[1]], places)

    def _unfinished(self, table: Table) -> dict[str, list[Trials]]:
        """A trial that never finished is an error."""
        spec, errors = self.spec, Trials([ERROR] * len(table.rows), (), {})
        borrowed = {name: [errors] * spec.baseline.repeats for name in spec.borrowed if spec.baseline}
        return {name: [errors] * spec.suite.repeats for name in spec.targets} | borrowed

    def _compare(
        self, table: Table, pair: tuple[str, str], before: Reading, after: Reading, places: dict[Where, Rows]
    ) -> None:
        changes = after.changes_from(before)
        for where, rows in places.items():
            pairs = self.pairs[*pair, where]
            for (old, new, weight), n in weighed(table, rows, before.counts, after.counts).items():
                pairs[unpacked(old), unpacked(new), weight] += n
            if not where.segment:
                self.changes[*pair, where].add(taken(changes, rows))

    def _add_games(
        self, table: Table, targets: dict[str, list[Trials]], scorer: str, places: dict[Where, Rows]
    ) -> None:
        for target, rivals in self.spec.rivals.items():
            for rival in filter(targets.get, rivals):
                name = game_name(scorer, rivals, rival)
                games = game_counts([column_of(trials, name) for trials in targets[target]])
                for where, rows in places.items():
                    for (packed, weight), n in weighed(table, rows, games).items():
                        ours = unpacked(packed)
                        theirs = ours._replace(passed=ours.failed, failed=ours.passed)
                        self.pairs[rival, target, where][theirs, ours, weight] += n

    def _widen(self) -> None:
        for (target, where), tally in list(self.rates.items()):
            for other in wider(where):
                self.rates[target, other].update(tally)
        for (baseline, candidate, where), pairs in list(self.pairs.items()):
            pairs = self.pairs[baseline, candidate, where] = _evened(pairs)
            for other in wider(where):
                self.pairs[baseline, candidate, other].update(pairs)
        for (baseline, candidate, where), changes in list(self.changes.items()):
            for other in wider(where):
                if not other.segment:
                    self.changes[baseline, candidate, other].update(changes)
        for where in self._counted.union(*map(wider, self._counted)):
            (self.segments[where._replace(segment=None)] if where.segment else self.scopes).add(where)


def weighed(table: Table, rows: Rows, *columns: Sequence[object]) -> Counter[tuple[Any, ...]]:
    """How many of these rows have each set of cells and, last, each weight. It is 0 outside a sample."""
    cells = [taken(column, rows) for column in columns]
    weights = [weight for _, weight in taken(table.draws, rows)] if table.sampled else repeat(0)
    return Counter(zip(*cells, weights, strict=False))


def _evened(pairs: Pairs) -> Pairs:
    """As in `Tally.weighted`, a sample's weights are made to average 1."""
    mean = mean_weight((weight, n) for (_, _, weight), n in pairs.items())
    evened = Pairs()
    for (before, after, weight), n in pairs.items():
        evened[before, after, round(weight / mean, 12) if weight else 1] += n
    return evened
