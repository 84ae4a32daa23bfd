"""What is still to do in a run, one wave of jobs after another."""

from collections.abc import Iterator
from typing import NamedTuple

from ...schemas.work import Job
from ..store.results import Results, State
from .auditing import audit_orders, place

_SWEEPS = 2


class Wave(NamedTuple):
    jobs: Iterator[Job]
    size: int


def waves(results: Results) -> Iterator[Wave]:
    """Each wave is worked out from the store once the one before it is in."""
    place(results, {key: order for key, order in audit_orders(results).items() if order.cause == "small"})
    yield from _sweeps(results, ["missing", "transient", "errored"])
    placed = None
    while (orders := audit_orders(results)) and orders != placed:  # the same twice would never end
        place(results, placed := orders)
        yield from _sweeps(results, ["missing"])


def _sweeps(results: Results, wanted: list[State]) -> Iterator[Wave]:
    states = results.states()
    for _ in range(1 + _SWEEPS):
        count = sum(states[state] for state in wanted)
        if count:
            yield Wave(results.jobs(wanted), count)
        # Cases that met a passing outage get another go, as long as the last one did any good.
        states = results.states()
        wanted = ["transient"]
        if states["transient"] in (0, count):
            return
