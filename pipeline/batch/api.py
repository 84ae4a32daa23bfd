"""What the rest of the code needs from a provider's batch API."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing, contextmanager, suppress
from typing import IO, Any, ClassVar, NamedTuple

import orjson

from ...schemas.base import Json
from ...schemas.errors import CallFailed
from ...schemas.reply import Reply
from ...workers.providers.failures import Unavailable
from ...workers.providers.model import LanguageModel
from ..store.batches import Batch

CLOCK_SKEW_S = 900
"""How far the provider's clock may be behind ours when we look for a batch by its age."""
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError)


class NotThere(CallFailed):
    """The server has no such batch or file, or no batch API at all."""


class Undecided(Exception):
    """A batch that may be ours has to end before we can tell."""


class Status(NamedTuple):
    ended: bool
    cancelling: bool
    finished: int
    results: list[str]
    """The paths to download."""
    leftovers: list[str]
    """The paths to delete."""
    problem: str = ""
    queue_full: bool = False
    """Nothing in it ran, as the account has too many tokens waiting."""


class BatchApi(ABC):
    """Its methods raise CallFailed or RunStopped, and never try again."""

    max_requests: ClassVar[int]
    max_bytes: ClassVar[int]
    path: ClassVar[str]

    def __init__(self, model: LanguageModel) -> None:
        self.model = model

    @abstractmethod
    def entry(self, custom_id: str, body: bytes) -> bytes:
        """One request, with what parts it from the next."""

    @abstractmethod
    async def submit(self, batch: Batch, entries: IO[bytes]) -> str:
        """Returns the provider's id."""

    @abstractmethod
    async def find(self, batch: Batch, is_known: Callable[[str], bool]) -> str | None:
        """The id of a batch whose submission had no answer, if it arrived. Raises Undecided."""

    async def discard(self, batch: Batch) -> None:  # noqa: B027
        """Delete whatever a submission that made no batch left at the provider."""

    @abstractmethod
    def _status(self, found: Json) -> Status: ...

    @abstractmethod
    def _payload(self, result: Json) -> Json:
        """What the live API would have answered. A failed item has none, or one that cannot be read."""

    async def status(self, batch: Batch) -> Status:
        with self.errors():
            return self._status(await self._json("get", f"{self.path}/{batch.id}"))

    async def cancel(self, batch: Batch) -> None:
        with self.errors():
            await self._json("post", f"{self.path}/{batch.id}/cancel")

    async def delete(self, path: str) -> None:
        with suppress(NotThere), self.errors():
            await self._json("delete", path)

    async def replies(self, batch: Batch, path: str) -> AsyncGenerator[tuple[int, Reply]]:
        """Each with its call's number, in any order. Their cost is what a live call's would be."""
        async with aclosing(self._results(path)) as results:
            async for result, simulated in results:
                try:
                    token, _, digits = result["custom_id"].partition("-")
                    number, reply = int(digits), self.model.api.read(self._payload(result))
                except _MALFORMED:
                    continue
                if token == batch.token:
                    reply.cost_usd = self.model.cost(reply.tokens) if reply.tokens else None
                    reply.simulated = simulated
                    yield number, reply

    @property
    def client(self) -> Any:
        return self.model.connection.client

    @contextmanager
    def errors(self) -> Iterator[None]:
        connection, name = self.model.connection, f"{self.model.name}'s batch API"
        with connection.errors(name):
            try:
                yield
            except connection.sdk.APIStatusError as error:
                if error.status_code in (404, 405, 501):
                    raise NotThere(f"{name}: HTTP {error.status_code}") from None
                raise
            except _MALFORMED:
                raise Unavailable(f"{name}: the server's answer cannot be read") from None

    async def _json(self, method: str, path: str, **arguments: Any) -> Json:
        import httpx2

        response = await getattr(self.client, method)(path, cast_to=httpx2.Response, **arguments)
        return orjson.loads(response.content)

    async def _listed(self, path: str, cursor: str, **filters: str) -> AsyncGenerator[Json]:
        """Newest first."""
        params: Json = {"limit": 100, **filters}
        while True:
            page = await self._json("get", path, options={"params": params})
            for item in page["data"]:
                yield item
            if not page.get("has_more"):
                return
            params[cursor] = page["data"][-1]["id"]

    async def _results(self, path: str) -> AsyncGenerator[tuple[Json, bool]]:
        """The SDKs' own readers also break lines at Unicode's separators, which an answer may hold."""
        import httpx2

        with self.errors():
            response = await self.client.get(path, cast_to=httpx2.Response, stream=True)
            simulated, unfinished = "x-evalfleet-simulated" in response.headers, bytearray()
            async with aclosing(response):
                async for chunk in response.aiter_bytes():
                    unfinished += chunk
                    if b"\n" in chunk:
                        *lines, unfinished = unfinished.split(b"\n")
                        for line in filter(bytearray.strip, lines):
                            yield orjson.loads(line), simulated
            if unfinished.strip():
                yield orjson.loads(unfinished), simulated


def custom_id(token: str, number: int) -> str:
    return f"{token}-{number}"
