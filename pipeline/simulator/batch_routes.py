"""What the two batch protocols have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import orjson
from aiohttp import web

from ...schemas.base import Json
from .batch_job import BatchJob
from .dialect import Dialect, new_id
from .exchange import Rejected
from .wire import error_response, json_response, service_fault

if TYPE_CHECKING:
    from .service import Service

T = TypeVar("T")
Handler = Callable[[web.Request], Awaitable[Json | bytes | web.Response]]
_CUSTOM_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")


class BatchRoutes(ABC):
    dialect: Dialect
    """For the form of errors."""
    id_prefix: str
    max_requests: int
    max_bytes: int

    def __init__(self, service: "Service") -> None:
        self._service = service
        self._jobs: dict[str, BatchJob] = {}

    @abstractmethod
    def routes(self) -> list[tuple[str, str, Handler]]: ...

    @abstractmethod
    def _shown(self, job: BatchJob, request: web.Request) -> Json: ...

    def add_to(self, app: web.Application) -> None:
        for method, path, handler in self.routes():
            app.router.add_route(method, path, partial(self._handle, handler))

    async def _handle(self, handler: Handler, request: web.Request) -> web.Response:
        try:
            result = await handler(request)
        except Rejected as rejection:
            return error_response(self.dialect, rejection.status, str(rejection))
        except (ValueError, LookupError, AttributeError, TypeError):
            return error_response(
                self.dialect, 400, "The request is not of the form that this endpoint takes."
            )
        if isinstance(result, bytes):
            return web.Response(body=result, content_type="application/x-jsonl")
        return result if isinstance(result, web.Response) else json_response(result)

    def _new_job(self, dialect: Dialect, entries: list[tuple[str, Json]], request: web.Request) -> BatchJob:
        requests, service = dict(entries), self._service
        if not 0 < len(entries) <= self.max_requests:
            raise Rejected(f"A batch holds from 1 to {self.max_requests} requests.")
        if len(requests) < len(entries) or not all(map(_CUSTOM_ID.fullmatch, requests)):
            raise Rejected("custom_id: must be unique, and 1 to 64 letters, digits, hyphens or underscores")
        behaviour = partial(service.behaviour, entries[0][1]["model"])
        if not behaviour().batch_api:
            raise Rejected("This server has no batch API.", 404)
        answer = partial(service.answer_batched, dialect, request.headers)
        job = BatchJob(new_id(self.id_prefix), requests, behaviour, answer)
        for body in requests.values():
            service.ledger[body["model"]]["batched"] += 1
        service.ledger[entries[0][1]["model"]]["batches"] += 1
        self._jobs[job.id] = job
        service.batches.append(job)
        return job

    async def _created(self, job: BatchJob, request: web.Request) -> Json | web.Response:
        fault = self._service.on_batch(job) if self._service.on_batch else None
        broken = await service_fault(fault, self.dialect, request)
        return self._shown(job, request) if broken is None else broken

    async def _retrieve(self, request: web.Request) -> Json:
        job = named(self._jobs, request)
        job.advance()
        return self._shown(job, request)

    async def _cancel(self, request: web.Request) -> Json:
        job = named(self._jobs, request)
        job.cancel()
        return self._shown(job, request)

    async def _list(self, request: web.Request) -> Json:
        for job in self._jobs.values():
            job.advance()
        return page([self._shown(job, request) for job in self._jobs.values()], request)


def named(things: dict[str, T], request: web.Request) -> T:
    if (name := request.match_info["id"]) not in things:
        raise Rejected(f"There is no '{name}'.", 404)
    return things[name]


def page(oldest_first: list[Json], request: web.Request) -> Json:
    items, limit = oldest_first[::-1], int(request.query.get("limit", 20))
    if after := request.query.get("after") or request.query.get("after_id"):
        items = items[[item["id"] for item in items].index(after) + 1 :]
    ids = [item["id"] for item in items[:limit]] or [None]
    return {
        "object": "list",
        "data": items[:limit],
        "has_more": len(items) > limit,
        "first_id": ids[0],
        "last_id": ids[-1],
    }


def as_lines(rows: Iterable[Json]) -> bytes:
    return b"".join(orjson.dumps(row) + b"\n" for row in rows)
