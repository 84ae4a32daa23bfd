"""Chooses what people should look at in a run."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

from ...schemas.base import draw
from ...schemas.errors import InputError, choices
from ...schemas.gate import Gate
from ...schemas.review import WHOLE
from ...schemas.table import Table
from ..aggregator.groups import columns_of
from ..store.labels import Labels, Offer, person_name
from ..store.results import Results
from .items import Item, Items, judged_scorer, required_scorers
from .lottery import in_order

Why = Literal["random", "unsure", "sign-off", "tagged"]


@dataclass
class Wanted:
    size: int | None = 100
    """Items in the random sample, those with labels included. None is all of them."""
    unsure: int = 50
    """The most verdicts of low confidence to add."""
    person: str | None = None
    """Leave out what this person has labelled. By default, what has a consensus."""
    dataset: str | None = None
    tag: str | None = None
    target: str | None = None
    scorer: str | None = None


class Pick(NamedTuple):
    """Where an item is. Neither `why` nor `target` may be shown to whoever labels it."""

    id: str
    position: int
    target: str
    repeat: int
    scorer: str
    why: Why


def pick_items(results: Results, wanted: Wanted) -> list[Pick]:
    """What still needs a label, in the order in which to show it. `Labels.add` then accepts their ids.

    The sample keeps its random order, so whoever stops half way has labelled a smaller random sample.
    The other items are scattered through it, so that their place gives nothing away.
    """
    picker = _Picker(results, wanted)
    sample, others = picker.sample(), [*picker.sign_off(), *picker.unsure()]
    Labels(results.db).offer(picker.offers.values())
    places = {pick: (index + 0.5) / len(sample) for index, pick in enumerate(sample)}
    places |= {pick: draw("place", pick.id) for pick in others}
    return sorted(places, key=places.__getitem__)


def judged_items(results: Results, scorer: str | None = None) -> Iterator[Item]:
    """Distinct items in the random order, labelled or not. None if no judge saw a single output."""
    picker = _Picker(results, Wanted(scorer=scorer))
    return iter(()) if picker.only_games else (item for _, item in picker.in_random_order())


def picked_item(results: Results, pick: Pick) -> Item:
    for items in Items(results).of_job(results.job(pick.position)):
        for item in items.values():
            if item.id == pick.id:
                return item
    raise InputError(f"run {results.run.id} changed while its items were read; try again")


class _Picker:
    def __init__(self, results: Results, wanted: Wanted) -> None:
        self._results, self._wanted, self._spec = results, wanted, results.run.spec
        self._items = Items(results)
        self._labels = Labels(results.db).of_suite(self._spec.suite.name)
        self._gates = [gate for gate in self._spec.suite.gates or () if gate.signed_off]
        self.offers: dict[str, Offer] = {}
        self._check_names()
        self._finished, self._judged, self._doubted = (bytearray(results.end) for _ in range(3))
        self._covered = [bytearray(results.end) for _ in self._gates]
        self.only_games = True
        for table in results.tables():
            if table.targets and wanted.dataset in (None, table.dataset):
                self._survey(table)
        # With no judge of single outputs at work, the question is whether the output as a whole is acceptable.
        self._whole = self.only_games and wanted.scorer is None
        self._eligible = self._finished if self._whole else self._judged
        if not any(self._eligible):
            raise InputError(f"run {results.run.id} has no such output to review; check the filters")

    def sample(self) -> list[Pick]:
        # The cases of a tag are no random sample of the run.
        why: Why = "random" if self._wanted.tag is None else "tagged"
        return self._taken(islice(self.in_random_order(), self._wanted.size), why)

    def in_random_order(self) -> Iterator[tuple[int, Item]]:
        return self._walk(self._eligible, self._questions, again=True)

    def unsure(self) -> list[Pick]:
        def questions(items: dict[str, Item]) -> list[Item]:
            return [item for item in self._questions(items) if item.score.confidence == "low"]

        return self._taken(islice(self._walk(self._doubted, questions), self._wanted.unsure), "unsure")

    def sign_off(self) -> list[Pick]:
        gates = zip(self._gates, self._covered, strict=True)
        return [pick for gate, covered in gates for pick in self._sign_off(gate, covered)]

    def _sign_off(self, gate: Gate, covered: bytearray) -> list[Pick]:
        def questions(items: dict[str, Item]) -> list[Item]:
            target = items[WHOLE].trial.target
            if not (target == gate.target if gate.target else target != self._spec.reference):
                return []
            names = (gate.scorer,) if gate.scorer in items else () if gate.scorer else required_scorers(items)
            return [items[name] for name in names or (WHOLE,) if self._wanted.scorer in (None, name)]

        return self._taken(self._walk(covered, questions), "sign-off")

    def _questions(self, items: dict[str, Item]) -> list[Item]:
        judged = [
            item for item in items.values() if item.judged and self._wanted.scorer in (None, item.scorer)
        ]
        return [items[WHOLE], *(item for item in judged if item.game)] if self._whole else judged

    def _walk(
        self, positions: bytearray, questions: Callable[[dict[str, Item]], list[Item]], *, again: bool = False
    ) -> Iterator[tuple[int, Item]]:
        """Distinct items in the random order. `again` includes those that need no label."""
        seen = set(self.offers)
        for ticket in in_order(self._results, positions.__getitem__) if any(positions) else ():
            found = [
                item
                for items in self._items.of_job(self._results.job(ticket.position), ticket.repeat)
                if self._wanted.target in (None, items[WHOLE].trial.target)
                for item in questions(items)
            ]
            for item in sorted(found, key=lambda item: item.id):  # not by target, which must not show
                if item.id not in seen and (again or self._needs_label(item)):
                    seen.add(item.id)
                    yield ticket.position, item

    def _taken(self, found: Iterator[tuple[int, Item]], why: Why) -> list[Pick]:
        picks: list[Pick] = []
        for position, item in found:
            self.offers[item.id] = item.offer(drawn=why == "random")
            if self._needs_label(item):
                picks.append(Pick(item.id, position, item.trial.target, item.trial.repeat, item.scorer, why))
        return picks

    def _needs_label(self, item: Item) -> bool:
        labelled, person = self._labels.get(item.id), self._wanted.person
        if labelled is None:
            return True
        return person_name(person) not in labelled.labels if person else labelled.consensus() is None

    def _survey(self, table: Table) -> None:
        """Flags the positions that are worth reading."""
        wanted = self._wanted
        in_scope = set(table.rows if wanted.tag is None else table.tags.get(wanted.tag, ()))

        def flag(flags: bytearray, rows: Iterable[int]) -> None:
            for row in in_scope.intersection(rows):
                flags[table.positions[row]] = 1

        flag(self._finished, table.rows)
        for scorer in table.judged:
            for _, column in columns_of(table, scorer) if wanted.scorer in (None, scorer) else ():
                marks = column.marks()
                judged = in_scope.intersection(row for row, mark in enumerate(marks) if mark.tier)
                self.only_games &= scorer in table.pairwise or not judged
                flag(self._judged, judged)
                flag(self._doubted, (row for row, mark in enumerate(marks) if mark.confidence == "low"))
        for gate, covered in zip(self._gates, self._covered, strict=True):
            if gate.dataset in (None, table.dataset) and gate.scorer in (None, *table.scorers):
                flag(covered, table.rows if gate.tag is None else table.tags.get(gate.tag, ()))

    def _check_names(self) -> None:
        suite, wanted = self._spec.suite, self._wanted
        for kind, name, valid in (
            ("dataset", wanted.dataset, list(suite.datasets)),
            ("target", wanted.target, self._spec.targets),
            ("judged scorer", wanted.scorer, [name for name, s in suite.scorers.items() if judged_scorer(s)]),
        ):
            if name is not None and name not in valid:
                raise InputError(f"the run has no {kind} '{name}'; {choices(name, valid)}")
