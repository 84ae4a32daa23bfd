"""Where a vendor's calls go and with which key, and the SDK client that sends them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import Any

from ...schemas.errors import InputError
from ...schemas.models import ModelSettings
from ..permissions import Permissions
from .api import Vendor
from .failures import Unavailable, failure

_OFFICIAL_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
_KEY_VARIABLES = {"openai": ["OPENAI_API_KEY"], "anthropic": ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"]}
_NO_KEY = "none"  # the SDKs insist on one
_CONNECT_TIMEOUT_S = 15


@dataclass(frozen=True)
class Endpoint:
    vendor: Vendor
    url: str
    key_variable: str | None
    ambient: bool
    """The endpoint that this process's own environment names, and the only one its defaults go to."""

    @classmethod
    def of(cls, vendor: Vendor, settings: ModelSettings, permissions: Permissions) -> "Endpoint":
        own_url = (os.environ.get(f"{vendor.upper()}_BASE_URL") or _OFFICIAL_URLS[vendor]).rstrip("/")
        url, variable = settings.base_url or own_url, settings.api_key_env
        if url == own_url and variable in (None, *_KEY_VARIABLES[vendor]):
            variable = variable or next(filter(os.environ.get, _KEY_VARIABLES[vendor]), None)
            if variable is None and url == _OFFICIAL_URLS[vendor]:
                variable = _KEY_VARIABLES[vendor][0]
            return cls(vendor, url, variable, ambient=True)
        permissions.check_endpoint(url, variable)
        return cls(vendor, url, variable, ambient=False)

    def key(self) -> str:
        if self.key_variable is None:
            return _NO_KEY
        key = os.environ.get(self.key_variable, "").strip()
        if not key:
            raise InputError(f"the key is missing: set the environment variable {self.key_variable}")
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{self.key_variable} holds characters that no key has; copy the key again")
        return key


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
            text = self.redacted(error.response.text)
            raise failure(model, error.status_code, error.response.headers, text) from None
        except (self.sdk.APIError, httpx2.HTTPError, aiohttp.ClientError) as error:
            cause = error.__cause__ or error
            problem = self.redacted(str(cause)) or type(cause).__name__
            raise Unavailable(f"{model}: the connection failed ({problem})") from None

    def redacted(self, text: str) -> str:
        """Servers quote a refused key back, and errors are stored."""
        return text.replace(self.endpoint.key(), "[key]") if self.endpoint.key_variable else text

    async def close(self) -> None:
        while self._opened:
            await self._opened.pop().close()
