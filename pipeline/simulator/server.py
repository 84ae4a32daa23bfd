"""Runs the service on loopback, from a thread of its own."""

import asyncio
import os
import socket
import threading
from typing import Self

import uvloop
from aiohttp import web

from ...schemas.errors import InputError
from .behaviour import Behaviour
from .service import Service

_HOST = "127.0.0.1"
_BACKLOG = 4096


class Simulator(Service):
    """Serves while its `with` block lasts. `models` and `script` may be changed at any time."""

    def __init__(
        self, models: dict[str, Behaviour] | None = None, port: int = 0, record: bool = False
    ) -> None:
        super().__init__(models, record)
        self.port = port

    @property
    def url(self) -> str:
        return f"http://{_HOST}:{self.port}"

    @property
    def environment(self) -> dict[str, str]:
        """The variables that send both SDKs here."""
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": "simulated-openai-key",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "simulated-anthropic-key",
        }

    def __enter__(self) -> Self:
        try:
            listener = socket.create_server((_HOST, self.port), backlog=_BACKLOG)
        except OSError as error:
            problem = os.strerror(error.errno or 0)
            raise InputError(f"cannot listen on port {self.port}: {problem}; choose another") from error
        self.port = listener.getsockname()[1]
        self._loop = uvloop.new_event_loop()
        self._stop = asyncio.Event()
        # The socket listens already, so a client that comes before the thread is up only waits.
        self._thread = threading.Thread(target=self._run, args=[listener], name="simulator", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        # Otherwise an assertion that failed in a script would pass for trouble at the provider.
        if self._script_error:
            raise self._script_error

    def _run(self, listener: socket.socket) -> None:
        with listener, asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve(listener))

    async def _serve(self, listener: socket.socket) -> None:
        runner = web.AppRunner(
            self.application(), access_log=None, handler_cancellation=True, shutdown_timeout=0.05
        )
        await runner.setup()
        await web.SockSite(runner, listener, backlog=_BACKLOG).start()
        await self._stop.wait()
        await runner.cleanup()
