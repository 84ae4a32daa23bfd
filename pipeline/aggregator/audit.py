"""Decides whether the cheap judge's confident verdicts may stand."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache, partial
from math import prod
from typing import Any, NamedTuple

from ...schemas.judges import Cause
from ...schemas.outcome import ERROR, Mark, game_name
from ...schemas.run import RunSpec
from ...schemas.table import Column, Table, Trials
from .counts import Tally, mean_weight
from .gates import Demand, decide, decide_weekly, demands
from .groups import Group, GroupKey, alike, columns_of, is_unchecked
from .scopes import Measure, Side, Where, column_of, gate_scopes, measures
from .tally import Tallies, weighed
from .weeks import Reference, Weeks, sampled_tables

_SETTLED = "settled"
_Stake = tuple[tuple[str, float], ...]
"""The unchecked verdicts, by scorer, on which alone a trial's result rests."""


class Order(NamedTuple):
    """Work for the strong judge in one group."""

    cause: Cause
    draw: int = 0
    """For a sample, how many cases to add to it."""


class Audits:
    def __init__(self, spec: RunSpec) -> None:
        self.groups: defaultdict[GroupKey, Group] = defaultdict(Group)
        self._spec, self._settings, self._rivals = spec, spec.suite.judges.auditing, spec.rivals
        self._stakes: defaultdict[tuple[Side, Where], Counter[tuple[_Stake, float]]] = defaultdict(Counter)
        """Each with its case's weight."""
        self._weights: defaultdict[Where, Counter[tuple[float]]] = defaultdict(Counter)

    def add(self, table: Table) -> None:
        for scorer in table.judged:
            group = self.groups[table.dataset, scorer]
            group.pairwise = scorer in table.pairwise
            for marks, cause, rows in alike(table, scorer):
                group.add(marks, cause, len(rows))
        if self._settings and (table.judged or table.sampled):
            for measure in measures(self._spec.suite, table):
                self._add_stakes(table, measure)

    def orders(self, tallies: Tallies, weeks: Weeks) -> dict[GroupKey, Order]:
        """What the strong judge has yet to be given."""
        settings, orders = self._settings, dict[GroupKey, Order]()
        if settings is None:
            return orders
        for key, group in self.groups.items():
            if group.cause:
                if group.overdue or group.causes.total() < group.cases:
                    orders[key] = Order(group.cause)
            elif group.cases <= settings.min_cases:
                orders[key] = Order("small")
            elif weeks.must_follow(key):
                orders[key] = Order("gate")
            elif (draw := group.still_to_draw(settings)) or group.overdue:
                orders[key] = Order("sample", draw)
            elif group.has_unchecked and group.is_overturned(settings, errors_overturn=False):
                orders[key] = Order("overturned")
        # Gates are weighed last, since the other orders change what they see.
        return orders or dict.fromkeys(self._tipping(tallies, weeks), Order("gate"))

    def unfinished(self, tallies: Tallies, weeks: Weeks) -> set[GroupKey]:
        """Groups with cheap verdicts that the audit has not vouched for."""
        settings, orders = self._settings, self.orders(tallies, weeks)
        doubtful = {*orders, *self._tipping(tallies, weeks)} if orders else set[GroupKey]()
        return {
            key
            for key, group in self.groups.items()
            if settings
            and group.has_unchecked
            and (key in doubtful or group.is_overturned(settings, errors_overturn=True))
        }

    def _tipping(self, tallies: Tallies, weeks: Weeks) -> set[GroupKey]:
        """Groups whose overturned verdicts, carried over to the unchecked ones, would change a gate."""
        found: set[GroupKey] = set()
        for demand in demands(self._spec, tallies):
            dataset = demand.where.dataset or ""
            doubted = {
                (dataset, scorer)
                for side in demand.sides
                for stake, _ in self._stakes.get((side, demand.where), ())
                for scorer, verdict in stake
                if self.groups[dataset, scorer].sides[side].expected(verdict) != verdict
            }
            if doubted and self._tips(demand, tallies, weeks):
                found |= doubted
        return found

    def _tips(self, demand: Demand, tallies: Tallies, weeks: Weeks) -> bool:
        if demand.kind == "weekly":
            gained = partial(self._weekly_shift, demand, tallies)
            return (
                decide_weekly(demand, tallies, weeks)[0] != decide_weekly(demand, tallies, weeks, gained)[0]
            )
        repeats = self._spec.suite.repeats
        return (
            demand.kind in ("rate", "regression")
            and decide(demand, tallies, repeats)[0] != decide(demand, tallies, repeats, self._shift)[0]
        )

    def _weekly_shift(self, demand: Demand, tallies: Tallies, reference: Reference) -> int:
        """Beyond that of the earlier weeks: a judge that is always a little lenient tips nothing."""
        target, where = demand.target or "", demand.where
        shift = trials = 0
        for week in reference.weeks:
            audits = Audits(week.tallies.spec)
            for table in sampled_tables(week.results):
                audits.add(table)
            shift += audits._shift((week.target, None), where, by_traffic=False)
            trials += sum(week.tallies.rates.get((week.target, where), Tally()).total)
        usual = shift / trials * sum(tallies.rates[target, where].total) if trials else 0
        return round(self._shift((target, None), where, by_traffic=False) - usual)

    def _shift(self, side: Side, where: Where, *, by_traffic: bool = True) -> float:
        """Gates count a sample's trials by their weights, which average 1."""
        mean = mean_weight((weight, n) for (weight,), n in self._weights[where].items())

        def expected(scorer: str, verdict: float) -> float:
            return self.groups[where.dataset or "", scorer].sides[side].expected(verdict)

        return sum(
            times
            * (weight / mean if weight and by_traffic else 1)
            * (prod(expected(*part) for part in stake) - prod(verdict for _, verdict in stake))
            for (stake, weight), times in sorted(self._stakes.get((side, where), {}).items())
        )

    def _add_stakes(self, table: Table, measure: Measure) -> None:
        places = {where: rows for _, where, rows in gate_scopes(self._spec.suite, table, measure)}
        for where, rows in places.items() if table.sampled else ():
            self._weights[where].update(weighed(table, rows))
        for target, repeats in table.targets.items() if places and table.judged else ():
            for trials in repeats:
                for side, columns in self._deciding(measure, target, trials):
                    parts = list(map(_parts, columns.values()))
                    for where, rows in places.items() if parts else ():
                        for (*found, weight), times in weighed(table, rows, *parts).items():
                            if _SETTLED not in found and (stake := _stake(columns, found)):
                                self._stakes[side, where][stake, weight] += times

    def _deciding(
        self, measure: Measure, target: str, trials: Trials
    ) -> list[tuple[Side, dict[str, Column]]]:
        if not measure.pairwise:
            return [((target, None), measure.deciding(trials))]
        rivals, scorer = self._rivals.get(target, []), measure.scorer or ""
        return [
            ((target, one), {scorer: column_of(trials, game_name(scorer, rivals, one))}) for one in rivals
        ]


def _parts(column: Column) -> list[float | str | None]:
    """An unchecked verdict; or that this score settles its trial, whatever the strong judge would say."""

    def part(mark: Mark) -> float | str | None:
        return mark.cheap if is_unchecked(mark) else _SETTLED if mark.status in ("fail", "error") else None

    return list(map(cache(part), column.marks()))


def _stake(names: Iterable[str], parts: list[Any]) -> _Stake:
    return tuple((name, part) for name, part in zip(names, parts, strict=True) if part is not None)


def distrusted(table: Table, groups: set[GroupKey]) -> Table:
    """Turns these groups' unchecked verdicts into errors."""
    doubted = [scorer for scorer in table.judged if (table.dataset, scorer) in groups]
    for scorer in doubted:
        for _, column in columns_of(table, scorer):
            for row, mark in enumerate(column.marks()):
                if is_unchecked(mark):
                    column.statuses[row], column.values[row] = ERROR, None
    for repeats in table.targets.values() if doubted else ():
        for trials in repeats:
            trials.settle()
    return table
