"""How jobs reach the engine and results come back."""

from collections.abc import AsyncIterator, Iterator
from typing import Protocol

from ...schemas.run import Progress
from ...schemas.work import Delivery, Job

WINDOW_BYTES = 2**24
"""Of cases out with one process at a time, so that huge cases keep memory flat."""


def window_size(concurrency: int, trials_per_case: int) -> int:
    """Enough cases that a call is always ready when a slot comes free."""
    return max(4, 2 * concurrency // trials_per_case)


class Transport(Protocol):
    @property
    def stop_reason(self) -> str | None: ...

    @property
    def over_budget(self) -> bool: ...

    def start(self) -> AsyncIterator[list[Delivery]]:
        """Get ready, and hand over whatever an earlier driver of the run left in transit."""
        ...

    def work(self, jobs: Iterator[Job], count: int, spent_usd: float) -> AsyncIterator[list[Delivery]]:
        """Ends when every job has a result, or the run has stopped."""
        ...

    def stop(self, reason: str) -> None:
        """Start nothing more. Asked twice, do not wait for what is in flight."""
        ...

    def report(self, progress: Progress) -> None:
        """Fill in what the run waits for, and tell anyone else who is watching."""
        ...

    async def close(self) -> None: ...
