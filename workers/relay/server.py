"""The relay's process. It ends when the run's process does, however that ends."""

import asyncio
import gc
import os
import socket
import sys
from functools import cache
from importlib import import_module
from typing import Any

import uvloop

from ...schemas.errors import CallFailed, InputError, RunStopped
from ..providers.connection import Connection
from ..providers.endpoint import Endpoint
from ..providers.pool import allow_many_sockets
from .channel import Channel


class Server:
    def __init__(self) -> None:
        self.channel = Channel()
        self._connection = cache(Connection)
        self._running: dict[int, asyncio.Task[None]] = {}

    def receive(self, *message: Any) -> None:
        match message:
            case (dict() as environment,):
                _use_environment(environment)
            case (number,) if number in self._running:
                self._running.pop(number).cancel()
            case (number, endpoint, method, arguments):
                self._running[number] = asyncio.create_task(self._answer(number, endpoint, method, arguments))

    async def _answer(self, number: int, endpoint: Endpoint, method: str, arguments: tuple[Any, ...]) -> None:
        try:
            self.channel.send(number, await getattr(self._connection(endpoint), method)(*arguments), None)
        except (CallFailed, RunStopped, InputError) as error:
            self.channel.send(number, None, (type(error), error.args, vars(error)))
        except Exception as error:  # whose class the other side may not have
            self.channel.send(number, None, (RuntimeError, (f"{type(error).__name__}: {error}",), {}))
        self._running.pop(number, None)


async def _serve() -> None:
    server = Server()
    await server.channel.serve(socket.socket(fileno=sys.stdin.fileno()), server.receive)
    os._exit(0)  # there is nobody left to answer


def _import_aiohttp() -> None:
    """It would spend half its time reading certificates for defaults that the SDKs replace with their own."""
    own = dict(os.environ)
    os.environ["SSL_CERT_FILE"] = os.devnull
    import_module("aiohttp")
    _use_environment(own)


def _use_environment(environment: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(environment)


if __name__ == "__main__":
    gc.set_threshold(1_000_000)  # an SDK makes many objects as it loads, and no garbage
    _import_aiohttp()
    import_module(sys.argv[1])
    gc.freeze()
    gc.set_threshold(100_000, 20, 100)
    allow_many_sockets()
    uvloop.run(_serve())
