"""OpenAI's Files and Batch APIs."""

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import orjson
from aiohttp import web

from ...schemas.base import Json
from .batch_job import BatchJob
from .batch_routes import BatchRoutes, Handler, as_lines, named, page
from .dialect import new_id
from .embeddings import Embeddings
from .exchange import Rejected
from .openai_dialects import Chat, Responses

if TYPE_CHECKING:
    from .service import Service

_DIALECTS = {dialect.path: dialect for dialect in (Chat(), Responses(), Embeddings())}


@dataclass
class File:
    filename: str
    purpose: str
    content: bytes
    id: str = field(default_factory=lambda: new_id("file"))
    created_at: int = field(default_factory=lambda: int(time.time()))

    def shown(self) -> Json:
        facts = {name: value for name, value in vars(self).items() if name != "content"}
        return facts | {"object": "file", "bytes": len(self.content), "status": "processed"}


class OpenAIBatches(BatchRoutes):
    dialect = Chat()
    id_prefix = "batch"
    max_requests = 50_000
    max_bytes = 200 * 10**6

    def __init__(self, service: "Service") -> None:
        super().__init__(service)
        self.files: dict[str, File] = {}
        self._facts: dict[str, Json] = {}

    def routes(self) -> list[tuple[str, str, Handler]]:
        return [
            ("POST", "/v1/files", self._upload),
            ("GET", "/v1/files", self._list_files),
            ("GET", "/v1/files/{id}/content", self._download),
            ("DELETE", "/v1/files/{id}", self._delete),
            ("POST", "/v1/batches", self._create),
            ("GET", "/v1/batches", self._list),
            ("GET", "/v1/batches/{id}", self._retrieve),
            ("POST", "/v1/batches/{id}/cancel", self._cancel),
        ]

    async def _upload(self, request: web.Request) -> Json:
        form = await request.post()
        if not isinstance(sent := form["file"], web.FileField):
            raise Rejected("file: must be a file")
        with sent.file:
            content = sent.file.read()
        if len(content) > self.max_bytes:
            raise Rejected(f"The file is larger than {self.max_bytes} bytes.", 413)
        return self._keep(File(sent.filename, str(form["purpose"]), content)).shown()

    def _keep(self, file: File) -> File:
        return self.files.setdefault(file.id, file)

    async def _list_files(self, request: web.Request) -> Json:
        purpose = request.query.get("purpose")
        return page(
            [file.shown() for file in self.files.values() if purpose in (None, file.purpose)], request
        )

    async def _download(self, request: web.Request) -> bytes:
        return named(self.files, request).content

    async def _delete(self, request: web.Request) -> Json:
        return {"id": self.files.pop(named(self.files, request).id).id, "object": "file", "deleted": True}

    async def _create(self, request: web.Request) -> Json | web.Response:
        order = orjson.loads(await request.read())
        file, endpoint = self.files[order["input_file_id"]], order["endpoint"]
        lines = [orjson.loads(line) for line in file.content.split(b"\n") if line]
        if file.purpose != "batch" or order["completion_window"] != "24h":
            raise Rejected("A batch needs a file with the purpose 'batch', and a completion_window of '24h'.")
        if any((line["method"], line["url"]) != ("POST", endpoint) for line in lines):
            raise Rejected("Every line must be a POST to the batch's endpoint.")
        if len(models := {line["body"]["model"] for line in lines}) > 1:
            raise Rejected("A batch is for one model.")
        job = self._new_job(
            _DIALECTS[endpoint], [(line["custom_id"], line["body"]) for line in lines], request
        )
        self._facts[job.id] = order
        waiting = sum(
            len(other.requests)
            for other in self._jobs.values()
            if not other.ending and next(iter(other.requests.values()))["model"] in models
        )
        if waiting > (job.behaviour().batch_queue or waiting):
            error = {"code": "token_limit_exceeded", "message": "[simulated] Enqueued token limit reached."}
            job.ending, order["errors"] = "failed", {"object": "list", "data": [error]}
        return await self._created(job, request)

    def _shown(self, job: BatchJob, request: web.Request) -> Json:
        facts, finished = self._facts[job.id], job.finished
        if job.ending not in (None, "failed") and "output_file_id" not in facts:
            facts |= self._write_results(job)
        completed = sum(outcome.status == 200 for outcome in finished)
        return facts | {
            "id": job.id,
            "object": "batch",
            "status": job.ending or ("cancelling" if job.cancelling else "in_progress"),
            "created_at": int(job.created_at),
            "request_counts": {
                "total": len(job.requests),
                "completed": completed,
                "failed": len(finished) - completed,
            },
        }

    def _write_results(self, job: BatchJob) -> Json:
        files: dict[str, list[Json]] = {"output_file_id": [], "error_file_id": []}
        unfinished = {"code": f"batch_{job.ending}", "message": "[simulated] This request was not run."}
        for custom_id, outcome in job.results():
            files["output_file_id" if outcome and outcome.status == 200 else "error_file_id"].append(
                {
                    "id": new_id("batch_req"),
                    "custom_id": custom_id,
                    "response": outcome and {"status_code": outcome.status, "body": outcome.body},
                    "error": None if outcome else unfinished,
                }
            )
        return {
            name: self._keep(File(f"{job.id}.jsonl", "batch_output", as_lines(rows))).id if rows else None
            for name, rows in files.items()
        }
