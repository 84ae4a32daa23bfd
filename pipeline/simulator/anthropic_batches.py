"""Anthropic's Message Batches."""

from collections import Counter
from datetime import UTC, datetime

import orjson
from aiohttp import web

from ...schemas.base import Json
from .anthropic_dialect import Messages
from .batch_job import BatchJob, Outcome
from .batch_routes import BatchRoutes, Handler, as_lines, named
from .exchange import Rejected

_PATH = "/v1/messages/batches"
_COUNTED = ("processing", "succeeded", "errored", "canceled", "expired")


class AnthropicBatches(BatchRoutes):
    dialect = Messages()
    id_prefix = "msgbatch"
    max_requests = 100_000
    max_bytes = 256 * 10**6

    @property
    def kept(self) -> list[str]:
        return list(self._jobs)

    def routes(self) -> list[tuple[str, str, Handler]]:
        return [
            ("POST", _PATH, self._create),
            ("GET", _PATH, self._list),
            ("GET", _PATH + "/{id}", self._retrieve),
            ("DELETE", _PATH + "/{id}", self._delete),
            ("POST", _PATH + "/{id}/cancel", self._cancel),
            ("GET", _PATH + "/{id}/results", self._results),
        ]

    async def _create(self, request: web.Request) -> Json | web.Response:
        if len(sent := await request.read()) > self.max_bytes:
            raise Rejected(f"The batch is larger than {self.max_bytes} bytes.", 413)
        entries = [(entry["custom_id"], entry["params"]) for entry in orjson.loads(sent)["requests"]]
        return await self._created(self._new_job(self.dialect, entries, request), request)

    async def _results(self, request: web.Request) -> bytes:
        job = self._ended(request)
        return as_lines(
            {"custom_id": name, "result": _result(job, outcome)} for name, outcome in job.results()
        )

    async def _delete(self, request: web.Request) -> Json:
        return {"id": self._jobs.pop(self._ended(request).id).id, "type": "message_batch_deleted"}

    def _ended(self, request: web.Request) -> BatchJob:
        if not (job := named(self._jobs, request)).ending:
            raise Rejected("The batch has not ended.")
        return job

    def _shown(self, job: BatchJob, request: web.Request) -> Json:
        # Every request counts as processing until the whole batch has ended.
        counts = Counter(
            _result(job, job.outcomes.get(name))["type"] if job.ending else "processing"
            for name in job.requests
        )
        return {
            "id": job.id,
            "type": "message_batch",
            "processing_status": "ended" if job.ending else "canceling" if job.cancelling else "in_progress",
            "request_counts": {kind: counts[kind] for kind in _COUNTED},
            "created_at": datetime.fromtimestamp(job.created_at, UTC),
            "expires_at": datetime.fromtimestamp(job.created_at + job.behaviour().batch_expiry_s, UTC),
            "results_url": job.ending and f"{request.url.origin()}{_PATH}/{job.id}/results",
        }


def _result(job: BatchJob, outcome: Outcome | None) -> Json:
    if outcome is None:
        return {"type": "expired" if job.ending == "expired" else "canceled"}
    if outcome.status == 200:
        return {"type": "succeeded", "message": outcome.body}
    return {"type": "errored", "error": outcome.body}
