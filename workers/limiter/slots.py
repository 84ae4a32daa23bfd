"""The most calls in flight in one process, shared by its lanes."""

import asyncio
from collections import deque


class Slots:
    """Unlike `asyncio.Semaphore`, it lets a lane take every free slot at once.

    Two lanes on a semaphore alternate, one call for each turn of the event loop, and never fill it.
    """

    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def acquire(self) -> None:
        join = self._waiting.append
        while not self._free:
            join(turn := asyncio.get_running_loop().create_future())
            await turn
            join = self._waiting.appendleft  # woken for nothing, so it goes first next time
        self._free -= 1

    def release(self) -> None:
        self._free += 1
        while self._waiting:
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(None)
                return
