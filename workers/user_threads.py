"""Runs the user's functions away from our event loop, so that they may block or hang."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any

from .tools.context import enter_user_code

LONGEST_BLOCK_S = 10
_loops: list[asyncio.AbstractEventLoop] = []
"""Async functions share the last of these, because the clients that they share belong to one loop."""


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


async def run_function(
    function: Callable[..., Any], *arguments: Any, patience_s: float = LONGEST_BLOCK_S
) -> Any:
    """`patience_s` is how long to wait for a loop that another call blocks, before leaving it behind."""
    context = contextvars.copy_context()
    context.run(enter_user_code)
    if inspect.iscoroutinefunction(function):
        return await _on_users_loop(lambda: function(*arguments), context, patience_s)
    done: Future[Any] = Future()
    done.set_running_or_notify_cancel()

    def work() -> None:
        try:
            done.set_result(function(*arguments))
        except BaseException as error:
            done.set_exception(_harmless(error))

    threading.Thread(target=context.copy().run, args=(work,), daemon=True).start()
    result = await asyncio.wrap_future(done)
    return (
        await _on_users_loop(lambda: result, context, patience_s) if inspect.isawaitable(result) else result
    )


def _harmless(error: BaseException) -> Exception:
    """Some may not cross into our loop: they would end it, pass for a cancellation, or never arrive."""
    if isinstance(error, Exception) and not isinstance(error, StopIteration):
        return error
    return RuntimeError(describe(error))


async def _on_users_loop(
    start: Callable[[], Awaitable[Any]], context: contextvars.Context, patience_s: float
) -> Any:
    while True:
        loop = _loops[-1] if _loops else _new_loop()
        done: Future[Any] = Future()

        async def work(done: Future[Any] = done) -> None:
            if done.set_running_or_notify_cancel():
                try:
                    done.set_result(await start())
                except BaseException as error:
                    done.set_exception(_harmless(error))

        task = context.run(asyncio.run_coroutine_threadsafe, work(), loop)
        outcome = asyncio.wrap_future(done)
        try:
            await asyncio.wait([outcome], timeout=patience_s)
            if not done.cancel():  # it has begun
                return await outcome
        finally:
            if not outcome.done() or outcome.cancelled():
                outcome.cancel()
                task.cancel()
        if loop is _loops[-1]:
            _new_loop()


def _new_loop() -> asyncio.AbstractEventLoop:
    _loops[:] = [loop := asyncio.new_event_loop()]
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
