"""A language model as a service that can be called."""

import orjson

from ...schemas.base import Json, digest
from ...schemas.models import ModelSettings
from ...schemas.reply import Reply, Tokens
from ..calls.service import Service
from ..permissions import Permissions
from ..relay.client import RelayedConnection
from .api import Api, output_cap
from .chat import ChatCompletions
from .connection import Connection, is_loaded
from .endpoint import Endpoint
from .failures import Unavailable, stated_limits
from .messages import Messages
from .pool import calls_are_relayed, shared_connection
from .pricing import cost, listed_price
from .responses import Responses

_APIS: dict[str, type[Api]] = {
    "openai": ChatCompletions,
    "openai-responses": Responses,
    "anthropic": Messages,
}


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

    def _sender(self) -> Connection | RelayedConnection:
        # A program that has loaded the SDK may have mocked or traced it, which a relay would bypass.
        if calls_are_relayed() and not is_loaded(self.endpoint.vendor):
            return shared_connection((self.endpoint, "relayed"), lambda: RelayedConnection(self.endpoint))
        return self.connection

    @property
    def priced(self) -> bool:
        return (self.price or listed_price(self.api.vendor, self.api.model)) is not None

    def cost(self, tokens: Tokens, service_tier: str | None = None) -> float | None:
        return cost(self.api.vendor, self.api.model, tokens, self.price, service_tier)

    @property
    def is_warm(self) -> bool:
        return self._sender().is_open

    async def warm_up(self) -> None:
        sender, _ = self._sender(), self.priced  # the prices load while a relay imports its SDK
        await sender.open()

    def charge(self, body: Json, tokens: Tokens) -> dict[str, float]:
        if self.api.vendor == "anthropic":
            counted = tokens.input - tokens.cache_read
            total = counted + tokens.output
        else:
            counted = tokens.input
            total = max(counted + tokens.output, output_cap(body))
        return {"requests": 1, "tokens": total, "input-tokens": counted, "output-tokens": tokens.output}

    async def send(self, body: Json, encoded: bytes) -> Reply:
        content, headers = await self._sender().post(self.name, self.api.path, encoded)
        try:
            reply = self.api.read(orjson.loads(content))
        except (ValueError, LookupError, TypeError, AttributeError):
            start = self.endpoint.redacted(content.decode(errors="replace"))[:200]
            raise Unavailable(f"{self.name}: the server's answer is not a whole reply: {start}") from None
        reply.cost_usd = self.cost(reply.tokens, reply.service_tier) if reply.tokens else None
        reply.simulated = "x-evalfleet-simulated" in headers
        reply.limits = stated_limits(headers)
        return reply
