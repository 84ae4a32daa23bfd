"""Gives each call a thread and an event loop of its own.

So it works whether or not the caller has a loop running, and never blocks that loop.
"""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from contextvars import Context
from typing import Any, Generic, TypeVar

from ...schemas.errors import InputError
from ...workers.tools.context import as_guest
from ...workers.user_modules import importing

T = TypeVar("T")
Work = Callable[["asyncio.Future[None]"], Coroutine[Any, Any, T]]
"""Is given a future that ends when the caller wants it to stop."""


class Background(Generic[T]):
    def __init__(self, work: Work[T]) -> None:
        if importing.get():  # it would wait for itself
            raise InputError(
                'a file that a suite names calls evalfleet; put that under `if __name__ == "__main__":`'
            )
        self._outcome: Future[T] = Future()
        self._outcome.set_running_or_notify_cancel()
        self._stop: Future[None] = Future()
        threading.Thread(
            target=Context().run, args=(self._serve, work), name="evalfleet", daemon=True
        ).start()

    def result(self) -> T:
        try:
            wait([self._outcome])
        except BaseException:  # Ctrl-C, or a test's timeout. A second one does not wait.
            self._stop.set_result(None)
            wait([self._outcome])
            raise
        return self._outcome.result()

    async def result_async(self) -> T:
        outcome = asyncio.wrap_future(self._outcome)
        try:
            await asyncio.wait([outcome])
        except asyncio.CancelledError:
            self._stop.set_result(None)
            await asyncio.gather(outcome, return_exceptions=True)
            raise
        return outcome.result()

    def _serve(self, work: Work[T]) -> None:
        async def main() -> T:
            return await work(asyncio.wrap_future(self._stop))

        try:
            with as_guest():
                result = asyncio.run(main())  # two of uvloop's loops cannot start programs at once
        except BaseException as error:
            self._outcome.set_exception(error)
        else:
            self._outcome.set_result(result)
