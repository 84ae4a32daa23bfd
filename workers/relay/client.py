"""A run's end of the relay."""

import asyncio
import os
from itertools import count
from typing import Any

from ...schemas.errors import RunStopped
from ..providers.endpoint import Endpoint
from ..providers.failures import Unavailable
from ..providers.pool import shared_connection
from . import launch
from .channel import Channel


class Relay:
    """One process, for all the endpoints of one vendor."""

    def __init__(self, vendor: str) -> None:
        self._vendor = vendor
        self._numbers = count()
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self.opened: set[Endpoint] = set()
        """Those that the present process has a client for."""
        self._start()

    def _start(self) -> None:
        try:
            self._process = launch.ahead.pop(self._vendor, None) or launch.Process(self._vendor)
        except OSError as error:
            raise RunStopped(f"the process that calls {self._vendor} cannot start: {error}") from None
        self._channel, self._has_answered = Channel(), False
        self._channel.send(dict(os.environ))  # the user's code may have set a key since the launch
        self._listening = asyncio.create_task(self._listen())

    async def _listen(self) -> None:
        try:
            await self._channel.serve(self._process.socket, self._receive)
        finally:
            self._process.end()
            self.opened.clear()
            for future in self._waiting.values():
                if not future.done():
                    future.set_exception(self._death())

    def _death(self) -> Exception:
        if self._has_answered:
            return Unavailable(f"the process that calls {self._vendor} has died")
        fix = f"see that `python -c 'import {self._vendor}'` works"  # or the next would fare no better
        return RunStopped(f"the process that calls {self._vendor} died as it started; {fix}")

    def _receive(self, number: int, result: object, error: tuple[Any, ...] | None) -> None:
        self._has_answered = True
        if (future := self._waiting.get(number)) is None or future.done():
            return
        if error:
            future.set_exception(_rebuilt(*error))
        else:
            future.set_result(result)

    async def ask(self, endpoint: Endpoint, method: str, *arguments: object) -> Any:
        """Call a method of the endpoint's `Connection` over there."""
        if self._listening.done():
            self._start()
        self._waiting[number := next(self._numbers)] = future = asyncio.get_running_loop().create_future()
        self._channel.send(number, endpoint, method, arguments)
        try:
            return await future
        except asyncio.CancelledError:
            self._channel.send(number)  # hang up, so that the provider may stop too
            raise
        finally:
            del self._waiting[number]

    async def close(self) -> None:
        self._listening.cancel()
        await asyncio.wait([self._listening])
        self._process.end()


class RelayedConnection:
    """Stands in for a `Connection`."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._relay = shared_connection(("relay", endpoint.vendor), lambda: Relay(endpoint.vendor))

    @property
    def is_open(self) -> bool:
        return self._endpoint in self._relay.opened

    async def open(self) -> None:
        await self._relay.ask(self._endpoint, "open")
        self._relay.opened.add(self._endpoint)

    async def post(self, model: str, path: str, body: bytes) -> tuple[bytes, dict[str, str]]:
        return await self._relay.ask(self._endpoint, "post", model, path, body)

    async def close(self) -> None:
        """The relay's end closes its connections."""


def _rebuilt(kind: type[Exception], arguments: tuple[object, ...], fields: dict[str, object]) -> Exception:
    """Pickle cannot do it for an exception whose constructor takes more than its message."""
    error = kind.__new__(kind, *arguments)
    vars(error).update(fields)
    return error
