"""Gives the strong judge the work that the audit calls for, by writing it into the store."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import nsmallest

from ...schemas.base import draw
from ...schemas.judges import Cause
from ...schemas.table import taken
from ..aggregator.audit import Audits, Order
from ..aggregator.groups import GroupKey, alike, is_unchecked
from ..aggregator.tally import Tallies
from ..aggregator.weeks import Weeks
from ..store.results import Results


def audit_orders(results: Results) -> dict[GroupKey, Order]:
    spec = results.run.spec
    if not spec.suite.judges.auditing:
        return {}
    audits = Audits(spec)
    tallies = Tallies(spec, results.tables(), audits)
    return audits.orders(tallies, Weeks(results, tallies, audits.groups))


def place(results: Results, orders: dict[GroupKey, Order]) -> None:
    """Whatever a crash leaves half done here, the next orders complete."""
    for key, order in orders.items():
        if order.draw:
            sample = [position for _, position in nsmallest(order.draw, _lots(results, *key))]
            results.require_strong(key[1], "sample", sample, again=True)
    for table in results.tables() if orders else ():
        for scorer in table.judged:
            order = orders.get((table.dataset, scorer))
            changes: defaultdict[tuple[Cause, bool], list[int]] = defaultdict(list)
            for marks, cause, rows in alike(table, scorer) if order else ():
                due = any(is_unchecked(mark) for _, mark in marks)
                if order and (due if cause else order.cause != "sample"):
                    changes[cause or order.cause, due] += taken(table.positions, rows)
            for (cause, due), positions in changes.items():
                results.require_strong(scorer, cause, positions, again=due)


def _lots(results: Results, dataset: str, scorer: str) -> Iterator[tuple[float, int]]:
    for table in results.tables():
        if table.dataset == dataset and scorer in table.judged:
            sure = [
                table.positions[row]
                for marks, cause, rows in alike(table, scorer)
                if not cause and any(mark.cheap is not None for _, mark in marks)
                for row in rows
            ]
            yield from ((draw("audit", case_id), position) for position, case_id in results.case_ids(sure))
