"""Anthropic's Message Batches: the requests are the body of one call."""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, suppress
from datetime import datetime
from typing import IO

from ...schemas.base import Json
from ..store.batches import Batch
from .api import CLOCK_SKEW_S, BatchApi, NotThere, Status, Undecided

_OPENING, _CLOSING = b'{"requests":[', b"]}"


class AnthropicBatches(BatchApi):
    max_requests = 100_000
    max_bytes = 256 * 10**6 - len(_OPENING + _CLOSING)
    path = "/v1/messages/batches"

    def entry(self, custom_id: str, body: bytes) -> bytes:
        return b',{"custom_id":"%b","params":%b}' % (custom_id.encode(), body)

    async def submit(self, batch: Batch, entries: IO[bytes]) -> str:
        async def content() -> AsyncIterator[bytes]:
            yield _OPENING
            entries.seek(1)  # past the first comma
            while chunk := entries.read(2**18):
                yield chunk
            yield _CLOSING

        length = len(_OPENING) + entries.seek(0, os.SEEK_END) - 1 + len(_CLOSING)
        headers = {"Content-Length": str(length), "Content-Type": "application/json"}
        with self.errors():
            return (await self._json("post", self.path, content=content(), options={"headers": headers}))[
                "id"
            ]

    async def find(self, batch: Batch, is_known: Callable[[str], bool]) -> str | None:
        """These batches carry no label. One of the right age and size is ours only if its results say so."""
        undecided = False
        with self.errors():
            async with aclosing(self._listed(self.path, "after_id")) as listed:
                async for found in listed:
                    if (
                        datetime.fromisoformat(found["created_at"]).timestamp()
                        < batch.created_at - CLOCK_SKEW_S
                    ):
                        break
                    if sum(found["request_counts"].values()) != batch.size or is_known(found["id"]):
                        continue
                    if not (status := self._status(found)).ended:
                        undecided = True
                    elif await self._is_ours(batch, status):
                        return found["id"]
        if undecided:
            raise Undecided
        return None

    async def _is_ours(self, batch: Batch, status: Status) -> bool:
        with suppress(NotThere):
            async with aclosing(self._results(status.results[0])) as results:
                async for result, _ in results:
                    return result["custom_id"].startswith(batch.token)
        return False

    def _status(self, found: Json) -> Status:
        counts, path = found["request_counts"], f"{self.path}/{found['id']}"
        return Status(
            ended=found["processing_status"] == "ended",
            cancelling=found["processing_status"] == "canceling",
            finished=sum(counts.values()) - counts["processing"],
            results=[f"{path}/results"],  # not its `results_url`: the key goes to no other server
            leftovers=[path],
        )

    def _payload(self, result: Json) -> Json:
        return result["result"]["message"]
