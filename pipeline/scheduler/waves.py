"""What is still to do in a run, one wave of jobs after another."""

from collections.abc import Iterator
from typing import NamedTuple

from ...schemas.work import Job
from ..store.results import Results, State

_SWEEPS = 2


class Wave(NamedTuple):
    jobs: Iterator[Job]
    size: int


def waves(results: Results) -> Iterator[Wave]:
    """Each wave is worked out from the store once the one before it is in."""
    wanted: list[State] = ["missing", "transient", "errored"]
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
