"""The SDK client that sends an endpoint's calls."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import Any

from .endpoint import Endpoint
from .failures import Unavailable, failure

_CONNECT_TIMEOUT_S = 15


def is_loaded(vendor: str) -> bool:
    return vendor in sys.modules


@dataclass
class Connection:
    """One SDK client. Its low-level `post` costs a third of the CPU of the typed methods."""

    endpoint: Endpoint
    _opened: list[Any] = field(default_factory=list)

    @cached_property
    def sdk(self) -> Any:
        return import_module(self.endpoint.vendor)  # takes seconds, so a cached run never does it

    @cached_property
    def client(self) -> Any:
        import httpx2

        key = self.endpoint.key()
        transport = self.sdk.DefaultAioHttpClient(
            limits=httpx2.Limits(max_connections=100_000), follow_redirects=False
        )
        transport.headers = {"Accept-Encoding": "gzip"}  # the SDK sets the rest, and merging them is slow
        options = {
            "api_key": key,
            "base_url": self.endpoint.url,
            "http_client": transport,
            "max_retries": 0,  # the SDK's own retries would bypass the limiter
            "timeout": httpx2.Timeout(None, connect=_CONNECT_TIMEOUT_S),
            "default_headers": {} if self.endpoint.ambient else self._without_ambient_headers(key),
        }
        is_openai = self.endpoint.vendor == "openai"
        client = self.sdk.AsyncOpenAI(**options) if is_openai else self.sdk.AsyncAnthropic(**options)
        self._opened.append(client)
        return client

    def _without_ambient_headers(self, key: str) -> dict[str, Any]:
        """The SDKs add headers from the environment, which may hold secrets meant for another server."""
        custom = os.environ.get(f"{self.endpoint.vendor.upper()}_CUSTOM_HEADERS", "").splitlines()
        names = [line.partition(":")[0].strip() for line in custom]
        names += ["OpenAI-Organization", "OpenAI-Project", "anthropic-workspace-id"]
        return {name: f"Bearer {key}" if name.lower() == "authorization" else self.sdk.omit for name in names}

    @cached_property
    def _request_options(self) -> dict[str, Any]:
        """The SDK copies every header several times a call, and nine of them only describe this machine."""
        names = [*self.client.default_headers, "x-stainless-retry-count", "x-stainless-read-timeout"]
        headers = {name: self.sdk.omit for name in names if name.lower().startswith("x-stainless-")}
        return {"headers": headers, "max_retries": 0, "timeout": self.client.timeout}

    @property
    def is_open(self) -> bool:
        return bool(self._opened)

    async def open(self) -> None:
        _ = self.client

    async def post(self, model: str, path: str, body: bytes) -> tuple[bytes, dict[str, str]]:
        import httpx2

        with self.errors(model):
            # A whole URL spares the SDK joining and parsing it twice more.
            response = await self.client.post(
                self.endpoint.url + path, content=body, cast_to=httpx2.Response, options=self._request_options
            )
        return response.content, dict(response.headers.items())

    @contextmanager
    def errors(self, model: str) -> Iterator[None]:
        """Turns the SDK's errors into ours."""
        import aiohttp
        import httpx2

        try:
            yield
        except self.sdk.APIStatusError as error:
            text = self.endpoint.redacted(error.response.text)
            raise failure(model, error.status_code, error.response.headers, text) from None
        except (self.sdk.APIError, httpx2.HTTPError, aiohttp.ClientError) as error:
            cause = error.__cause__ or error
            problem = self.endpoint.redacted(str(cause)) or type(cause).__name__
            raise Unavailable(f"{model}: the connection failed ({problem})") from None

    async def close(self) -> None:
        while self._opened:
            await self._opened.pop().close()
