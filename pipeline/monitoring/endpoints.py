"""/metrics and the health endpoints of `evalfleet serve`."""

import asyncio
import logging
import sqlite3
from contextlib import closing
from pathlib import Path

from aiohttp import web
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from ...schemas.errors import InputError
from ..store.store import Store
from .scrape import scrape

log = logging.getLogger(__name__)


def routes(home: Path, redis_url: str | None) -> list[web.RouteDef]:
    async def metrics(_: web.Request) -> web.Response:
        body = await asyncio.to_thread(lambda: generate_latest(scrape(home, redis_url)))
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        """Redis has no say: pages and metrics are needed most while it is down."""
        try:
            await asyncio.to_thread(_read_store, home)
        except (sqlite3.Error, OSError, InputError) as error:
            log.warning("The store cannot be read: %s", error)
            return web.Response(status=503, text="the store cannot be read\n")
        return web.Response(text="ok\n")

    return [web.get("/metrics", metrics), web.get("/healthz", healthz), web.get("/readyz", readyz)]


def _read_store(home: Path) -> None:
    with closing(Store(home)) as store:
        store.db.execute("SELECT max(key) FROM runs").fetchone()
