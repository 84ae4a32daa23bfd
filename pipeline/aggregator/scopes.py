"""The parts of a run that are counted apart, and the scores that decide each."""

from collections.abc import Iterator
from typing import NamedTuple

from ...schemas.gate import Gate
from ...schemas.outcome import ERROR
from ...schemas.suite import Suite
from ...schemas.table import Column, Rows, Table, Trials, tag_segment

Side = tuple[str, str | None]
"""A target, and for a pairwise score its rival."""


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

    def deciding(self, trials: Trials) -> dict[str, Column]:
        """Advisory scores decide an aspect only if it has no others."""
        names = self.members if self.scorer is None else [self.scorer]
        named = {name: column_of(trials, name) for name in names}
        return {name: one for name, one in (named or trials.scores).items() if not one.advisory} or named


def column_of(trials: Trials, name: str) -> Column:
    """A score that is missing is an error."""
    size = len(trials.statuses)
    return trials.scores.get(name) or Column([ERROR] * size, [None] * size, [""] * size, advisory=False)


def gates_of(suite: Suite) -> list[Gate]:
    return [Gate.model_construct(min_pass_rate=1.0)] if suite.gates is None else suite.gates


def measures(suite: Suite, table: Table) -> Iterator[Measure]:
    yield Measure()
    for name in table.scorers:
        yield Measure(name, pairwise=name in table.pairwise)
    for aspect, names in suite.aspects.items():
        if members := tuple(name for name in names if name in table.scorers):
            yield Measure(aspect=aspect, members=members)


def gate_scopes(suite: Suite, table: Table, measure: Measure) -> Iterator[tuple[Gate, Where, Rows]]:
    for gate in gates_of(suite):
        applies = (gate.scorer, gate.aspect) == measure[:2] and gate.dataset in (None, table.dataset)
        if applies and (rows := table.rows if gate.tag is None else table.tags.get(gate.tag)):
            yield gate, Where(table.dataset, gate.tag, gate.scorer, gate.aspect), rows


def scopes(suite: Suite, table: Table, measure: Measure) -> dict[Where, Rows]:
    """Where cases are counted within their dataset. `wider` gives the scopes that follow from these."""
    whole = Where(table.dataset, None, measure.scorer, measure.aspect)
    found: dict[Where, Rows] = {whole: table.rows}
    if measure == Measure():
        found |= {Where(table.dataset, tag): rows for tag, rows in table.tags.items()}
        found |= {Where(table.dataset, segment=segment): rows for segment, rows in table.fields.items()}
    for gate, where, rows in gate_scopes(suite, table, measure):
        found[where] = rows
        if gate.no_regression and where != Where(table.dataset):
            found |= {where._replace(segment=name): part for name, part in table.segments(gate.tag).items()}
    return found


def wider(where: Where) -> Iterator[Where]:
    """The other scopes that hold all of this one's cases, and are not counted case by case."""
    if where.segment is None and where.tag is None:
        yield where._replace(dataset=None)
    elif where == Where(where.dataset, where.tag) and where.tag is not None:
        yield Where(None, where.tag)
        yield Where(where.dataset, segment=tag_segment(where.tag))
