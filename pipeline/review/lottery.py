"""The random order of a run's trials. It follows from case ids alone, so every run has the same one."""

from collections.abc import Callable, Iterator
from heapq import nsmallest
from typing import NamedTuple

from ...schemas.base import draw
from ..store.results import Results


class Ticket(NamedTuple):
    number: float
    position: int
    repeat: int


def ticket_number(case_id: str, repeat: int) -> float:
    return draw("review", case_id, repeat)


def tickets(results: Results, eligible: Callable[[int], object] = lambda position: True) -> Iterator[Ticket]:
    """One for each case and repeat, shared by all targets. It reads only the index of case ids."""
    repeats = range(results.run.spec.suite.repeats)
    query = "SELECT id, position FROM cases WHERE run = ?"
    for case_id, position in results.db.execute(query, (results.run.key,)):
        for repeat in repeats if eligible(position) else ():
            yield Ticket(ticket_number(case_id, repeat), position, repeat)


def in_order(results: Results, eligible: Callable[[int], object]) -> Iterator[Ticket]:
    """The tickets of the eligible positions, lowest first, without holding all of them."""
    after, count = Ticket(-1, 0, 0), 2000
    while True:
        page = nsmallest(count, (t for t in tickets(results, eligible) if t > after))
        yield from page
        if len(page) < count:
            return
        after, count = page[-1], count * 8
