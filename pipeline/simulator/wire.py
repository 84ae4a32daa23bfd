"""Replies as HTTP, whole or broken."""

import asyncio

import orjson
from aiohttp import web

from .behaviour import Fault
from .dialect import Dialect


def json_response(body: object, status: int = 200) -> web.Response:
    return web.Response(body=orjson.dumps(body), status=status, content_type="application/json")


def error_response(dialect: Dialect, status: int, message: str, *, no_quota: bool = False) -> web.Response:
    return json_response(dialect.error(status, f"[simulated] {message}", no_quota=no_quota), status)


async def service_fault(fault: Fault | None, dialect: Dialect, request: web.Request) -> web.Response | None:
    """Acts out a fault that leaves the client with no answer. None for any other."""
    match fault:
        case "server_error":
            return error_response(dialect, 500, "The server had an error.")
        case "overloaded":
            return error_response(dialect, dialect.overloaded_status, "The server is overloaded.")
        case "bad_key":
            return error_response(dialect, 401, "The API key is not valid.")
        case "no_quota":
            return error_response(dialect, 429, "The account has no credit left.", no_quota=True)
        case "html":
            return web.Response(text="<html><h1>[simulated] Sign in</h1></html>", content_type="text/html")
        case "hang":
            await asyncio.Event().wait()  # cancelled when the client leaves
        case "disconnect":
            if request.transport:
                request.transport.abort()
            return web.Response()
    return None


async def drip(whole: web.Response, request: web.Request) -> web.StreamResponse:
    """A byte a second: enough to defeat a timeout that applies to each read."""
    body = (whole.text or "").encode()
    response = web.StreamResponse(status=whole.status, headers=whole.headers)
    response.content_length = len(body)
    await response.prepare(request)
    for byte in body:
        await response.write(bytes([byte]))
        await asyncio.sleep(1)
    return response
