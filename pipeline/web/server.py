"""Puts the pages, the guard and the monitoring endpoints together."""

import asyncio
import logging
import signal
from pathlib import Path

from aiohttp import web

from ...schemas.errors import InputError
from ..monitoring import endpoints
from ..store.store import Store
from .guard import Guard

log = logging.getLogger(__name__)


def make_app(home: Path, guard: Guard, redis_url: str | None = None) -> web.Application:
    Store(home).close()  # whatever is wrong with it shows now
    app = web.Application(middlewares=[guard.check])
    app.add_routes(endpoints.routes(home, redis_url))
    return app


async def serve_until_stopped(app: web.Application, host: str, port: int) -> None:
    stopped = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=5)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise InputError(
                f"cannot listen on {host}:{port}: {error.strerror}; change --host or --port"
            ) from None
        log.info("Serving on http://%s:%d", f"[{host}]" if ":" in host else host, runner.addresses[0][1])
        await stopped.wait()
    finally:
        await runner.cleanup()
