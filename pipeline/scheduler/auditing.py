"""Gives the strong judge the work that the audit calls for, by writing it into the store."""

from collections.abc import Iterator
from heapq import nsmallest

from ...schemas.base import draw
from ..aggregator.audit import Audits, Order
from ..aggregator.groups import GroupKey, is_unchecked, members
from ..aggregator.tally import tallied
from ..aggregator.weeks import Weeks
from ..store.results import Results


def audit_orders(results: Results) -> dict[GroupKey, Order]:
    spec = results.run.spec
    if not spec.suite.judges.auditing:
        return {}
    audits = Audits(spec)
    tallies = tallied(spec, results.patterns(), audits)
    return audits.orders(tallies, Weeks(results, tallies, audits.groups))


def place(results: Results, orders: dict[GroupKey, Order]) -> None:
    """Whatever a crash leaves half done here, the next orders complete."""
    for key, order in orders.items():
        if order.draw:
            sample = [position for _, position in nsmallest(order.draw, _lots(results, key))]
            results.require_strong(key[1], "sample", sample, again=True)
    for pattern in results.patterns() if orders else ():
        for key, marks, cause in members(pattern):
            if (order := orders.get(key)) and (cause or order.cause != "sample"):
                due = any(is_unchecked(mark) for _, mark in marks)
                if due or not cause:
                    results.require_strong(key[1], cause or order.cause, pattern.positions, again=due)


def _lots(results: Results, group: GroupKey) -> Iterator[tuple[float, int]]:
    for pattern in results.patterns():
        for key, marks, cause in members(pattern):
            if key == group and not cause and any(mark.cheap is not None for _, mark in marks):
                for position, case_id in results.case_ids(pattern.positions):
                    yield draw("audit", case_id), position
