"""A language model as a service that can be called."""

import asyncio
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import orjson

from ...schemas.base import Json, digest
from ...schemas.models import ModelSettings
from ...schemas.reply import Reply, Tokens
from ..calls.service import Service
from ..permissions import Permissions
from .api import Api, output_cap
from .chat import ChatCompletions
from .endpoint import Connection, Endpoint
from .failures import Unavailable, stated_limits
from .messages import Messages
from .pricing import cost, listed_price
from .responses import Responses

_APIS: dict[str, type[Api]] = {
    "openai": ChatCompletions,
    "openai-responses": Responses,
    "anthropic": Messages,
}
C = TypeVar("C")


@dataclass
class _Pool:
    connections: dict[Hashable, Any] = field(default_factory=dict)
    holders: set[int] = field(default_factory=set)


_pools: WeakKeyDictionary[asyncio.AbstractEventLoop, _Pool] = WeakKeyDictionary()
"""A client belongs to one event loop, and a process may have a run on each of several."""


def _pool() -> _Pool:
    loop = asyncio.get_running_loop()
    return _pools.get(loop) or _pools.setdefault(loop, _Pool())


def shared_connection(key: Hashable, connect: Callable[[], C]) -> C:
    """One for the running loop, until `release_connections` awaits its `close`."""
    connections = _pool().connections
    if key not in connections:
        connections[key] = connect()
    return connections[key]


def hold_connections(holder: object) -> None:
    _pool().holders.add(id(holder))


async def release_connections(holder: object) -> None:
    """The last holder on this loop closes them."""
    pool = _pool()
    pool.holders.discard(id(holder))
    while pool.connections and not pool.holders:
        await pool.connections.popitem()[1].close()


class LanguageModel(Service):
    def __init__(self, name: str, settings: ModelSettings, permissions: Permissions) -> None:
        api_name, _, model = name.partition(":")
        self.endpoint = Endpoint.of(_APIS[api_name].vendor, settings, permissions)
        self.api = _APIS[api_name](model, compatible=settings.base_url is not None)
        self.price = settings.price
        shared = settings.quota or model
        account = digest([self.endpoint.url, self.endpoint.key_variable])[:8]
        super().__init__(name, self.endpoint.url + self.api.path, f"{shared}#{account}", settings)

    @property
    def connection(self) -> Connection:
        return shared_connection(self.endpoint, lambda: Connection(self.endpoint))

    @property
    def priced(self) -> bool:
        return (self.price or listed_price(self.api.vendor, self.api.model)) is not None

    def cost(self, tokens: Tokens, service_tier: str | None = None) -> float | None:
        return cost(self.api.vendor, self.api.model, tokens, self.price, service_tier)

    def warm_up(self) -> None:
        _ = self.connection.client, self.priced

    def charge(self, body: Json, tokens: Tokens) -> dict[str, float]:
        if self.api.vendor == "anthropic":
            counted = tokens.input - tokens.cache_read
            total = counted + tokens.output
        else:
            counted = tokens.input
            total = max(counted + tokens.output, output_cap(body))
        return {"requests": 1, "tokens": total, "input-tokens": counted, "output-tokens": tokens.output}

    async def send(self, body: Json, encoded: bytes) -> Reply:
        content, headers = await self.connection.post(self.name, self.api.path, encoded)
        try:
            reply = self.api.read(orjson.loads(content))
        except (ValueError, LookupError, TypeError, AttributeError):
            start = self.connection.redacted(content.decode(errors="replace"))[:200]
            raise Unavailable(f"{self.name}: the server's answer is not a whole reply: {start}") from None
        reply.cost_usd = self.cost(reply.tokens, reply.service_tier) if reply.tokens else None
        reply.simulated = "x-evalfleet-simulated" in headers
        reply.limits = stated_limits(headers)
        return reply
