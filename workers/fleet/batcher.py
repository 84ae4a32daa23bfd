"""Many small requests in one round trip."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from .link import TROUBLE

Item = TypeVar("Item")
Answer = TypeVar("Answer")
LINGER_S = 0.004
"""A round trip costs as much CPU as a fifth of a model call, and this wait is nothing beside one."""


class Batcher(Generic[Item, Answer]):
    def __init__(self, send: Callable[[list[Item]], Awaitable[list[Answer] | None]]) -> None:
        self._send = send
        self._waiting: list[tuple[Item, asyncio.Future[Answer | None]]] = []
        self._task: asyncio.Task[None] | None = None

    def submit(self, item: Item) -> asyncio.Future[Answer | None]:
        """The answer is None if Redis could not be reached."""
        answer: asyncio.Future[Answer | None] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, answer))
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._drain())
        return answer

    async def finish(self) -> None:
        if self._task:
            await self._task

    async def _drain(self) -> None:
        while self._waiting:
            await asyncio.sleep(LINGER_S)
            batch, self._waiting = self._waiting, []
            try:
                answers = await self._send([item for item, _ in batch])
            except TROUBLE:
                answers = None
            for index, (_, future) in enumerate(batch):
                if not future.done():
                    future.set_result(answers[index] if answers else None)
