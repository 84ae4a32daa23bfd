"""Turns a plain function of the store into a request handler."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from ...schemas.errors import InputError
from ...schemas.run import Run
from ..reports.html import render
from ..store.store import Store

HOME = web.AppKey("home", Path)


class Missing(InputError):
    """The address names something that the store does not hold."""


@dataclass
class Visit:
    store: Store
    given: Mapping[str, str]
    """From the query, the form and the path."""

    def text(self, name: str) -> str:
        return self.given.get(name, "")

    def number(self, name: str, default: int = 0) -> int:
        text = self.text(name) or str(default)
        if not (text.isdecimal() and len(text) < 13):
            raise InputError(f"{name} must be a whole number")
        return int(text)

    def run(self, name: str = "run") -> Run:
        try:
            return self.store.find(self.text(name))
        except InputError as error:
            raise Missing(str(error)) from None


def page(template: str, status: int = 200, **values: Any) -> web.Response:
    return web.Response(
        text=render(template, **{"base": "/"} | values), status=status, content_type="text/html"
    )


def redirect(location: str) -> web.Response:
    return web.Response(status=303, headers={"Location": location})


def handler(view: Callable[[Visit], web.Response]) -> Handler:
    """Each visit has a thread and a connection of its own, so a slow page holds up no probe or scrape."""

    def visit(home: Path, given: Mapping[str, str]) -> web.Response:
        with closing(Store(home)) as store:
            try:
                return view(Visit(store, given))
            except InputError as error:
                status, heading = (
                    (404, "Not found") if isinstance(error, Missing) else (400, "That cannot be done")
                )
                message = str(error)
                return page(
                    "message.html", status, heading=heading, message=message[:1].upper() + message[1:]
                )

    async def handle(request: web.Request) -> web.Response:
        form = {name: value for name, value in (await request.post()).items() if isinstance(value, str)}
        return await asyncio.to_thread(
            visit, request.app[HOME], {**request.query, **form, **request.match_info}
        )

    return handle
