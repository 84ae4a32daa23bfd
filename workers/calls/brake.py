"""Stops one run's calls without losing those that are nearly done."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from ...schemas.errors import RunStopped

GRACE_S = 5


class Brake:
    def __init__(self) -> None:
        self.reason: str | None = None
        self.hurried = self.over_budget = False
        self.on_pull: list[Callable[[], None]] = []
        self._pulled = asyncio.Event()
        self._deadlines: set[asyncio.Timeout] = set()

    def pull(self, reason: str, grace_s: float | None = GRACE_S, *, over_budget: bool = False) -> None:
        """No call starts from now on. Those in flight get `grace_s`, or with None their usual time."""
        if self.reason is None:
            self.reason, self.over_budget = reason, over_budget
            self._pulled.set()
            for callback in self.on_pull:
                callback()
        if grace_s is not None:
            self.hurried = True
            last = asyncio.get_running_loop().time() + grace_s
            for deadline in self._deadlines:
                if not deadline.expired():
                    deadline.reschedule(min(last, deadline.when() or last))

    def check(self) -> None:
        if self.reason is not None:
            raise RunStopped(self.reason)

    @asynccontextmanager
    async def deadline(self, seconds: float | None) -> AsyncIterator[None]:
        """Like `asyncio.timeout`, but cut short when the brake is pulled."""
        self.check()
        try:
            async with asyncio.timeout(seconds) as deadline:
                self._deadlines.add(deadline)
                try:
                    yield
                finally:
                    self._deadlines.discard(deadline)
        except TimeoutError:
            self.check()
            raise

    async def sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._pulled.wait(), seconds)
        self.check()
