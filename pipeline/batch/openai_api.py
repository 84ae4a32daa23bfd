"""OpenAI's Batch API: a file of requests goes up, and a file of replies comes down."""

from collections.abc import Callable
from contextlib import aclosing
from typing import IO

from ...schemas.base import Json
from ..store.batches import Batch
from .api import CLOCK_SKEW_S, BatchApi, Status


class OpenAIBatches(BatchApi):
    max_requests = 50_000
    max_bytes = 200 * 10**6
    path = "/batches"

    @property
    def _url(self) -> str:
        return f"/v1{self.model.api.path}"

    def entry(self, custom_id: str, body: bytes) -> bytes:
        line = b'{"custom_id":"%b","method":"POST","url":"%b","body":%b}\n'
        return line % (custom_id.encode(), self._url.encode(), body)

    async def submit(self, batch: Batch, entries: IO[bytes]) -> str:
        entries.seek(0)
        with self.errors():
            file = await self.client.files.create(file=(_file_name(batch), entries), purpose="batch")
            order = {
                "input_file_id": file.id,
                "endpoint": self._url,
                "completion_window": "24h",
                "metadata": {"evalfleet": batch.token},
            }
            return (await self._json("post", self.path, body=order))["id"]

    async def find(self, batch: Batch, is_known: Callable[[str], bool]) -> str | None:
        def is_ours(found: Json) -> bool:
            return (found.get("metadata") or {}).get("evalfleet") == batch.token

        return await self._search(batch, self.path, is_ours)

    async def discard(self, batch: Batch) -> None:
        name = _file_name(batch)
        if file := await self._search(
            batch, "/files", lambda file: file["filename"] == name, purpose="batch"
        ):
            await self.delete(f"/files/{file}")

    async def _search(
        self, batch: Batch, path: str, wanted: Callable[[Json], bool], **filters: str
    ) -> str | None:
        with self.errors():
            async with aclosing(self._listed(path, "after", **filters)) as listed:
                async for found in listed:
                    if wanted(found):
                        return found["id"]
                    if found["created_at"] < batch.created_at - CLOCK_SKEW_S:
                        break
        return None

    def _status(self, found: Json) -> Status:
        counts, errors = found.get("request_counts") or {}, (found.get("errors") or {}).get("data") or []
        output = found.get("output_file_id")
        files = filter(None, (found["input_file_id"], output, found.get("error_file_id")))
        return Status(
            ended=found["status"] in ("completed", "failed", "expired", "cancelled"),
            cancelling=found["status"] == "cancelling",
            finished=counts.get("completed", 0) + counts.get("failed", 0),
            results=[f"/files/{output}/content"] if output else [],
            leftovers=[f"/files/{file}" for file in files],
            problem=self.model.endpoint.redacted(str(errors[0].get("message")))[:300] if errors else "",
            queue_full=any(error.get("code") == "token_limit_exceeded" for error in errors),
        )

    def _payload(self, result: Json) -> Json:
        return result["response"]["body"] if result["response"]["status_code"] == 200 else {}


def _file_name(batch: Batch) -> str:
    return f"evalfleet-{batch.token}.jsonl"
