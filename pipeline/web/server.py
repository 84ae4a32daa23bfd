"""Puts the pages, the guard and the monitoring endpoints together."""

import asyncio
import logging
import re
import signal
from pathlib import Path

from aiohttp import web

from ...schemas.errors import InputError
from ..monitoring import endpoints
from ..reports.html import POLICY, compile_templates
from ..store.store import Store
from . import pages
from .guard import COOKIE, Guard
from .labelling import Desk
from .visits import HOME, page, redirect

log = logging.getLogger(__name__)
_HEADERS = {
    "Content-Security-Policy": f"{POLICY}; connect-src 'self'; form-action 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_OWN_PATH = re.compile(r"/(?!/)[\w/?&=%+.~*-]*", re.ASCII)


def make_app(home: Path, guard: Guard, redis_url: str | None = None) -> web.Application:
    Store(home).close()  # whatever is wrong with it shows now
    compile_templates()
    app = web.Application(middlewares=[guard.check])
    app[HOME] = home
    app.add_routes([*pages.routes(), *Desk().routes(), *_login(guard), *endpoints.routes(home, redis_url)])
    app.on_response_prepare.append(_add_headers)
    return app


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _login(guard: Guard) -> list[web.RouteDef]:
    async def ask(request: web.Request) -> web.Response:
        return page("login.html", refused=False)

    async def admit(request: web.Request) -> web.Response:
        if not guard.is_token(str((await request.post()).get("token", ""))):
            return page("login.html", 403, refused=True)
        wanted = request.query.get("next", "")
        response = redirect(wanted if _OWN_PATH.fullmatch(wanted) else "/")
        over_tls = request.headers.get("Origin", "").startswith("https:")  # a proxy in front hides the scheme
        response.set_cookie(COOKIE, guard.session, httponly=True, samesite="Lax", secure=over_tls)
        return response

    return [web.get("/login", ask), web.post("/login", admit)]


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
