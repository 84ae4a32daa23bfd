"""How a suite names a model, and what it may say about one."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PositiveFloat

from .base import Model

APIS = ("openai", "openai-responses", "anthropic")


def _model_name(name: str) -> str:
    api, _, model = name.partition(":")
    if api not in APIS or not model or model != model.strip():
        raise ValueError(f"'{name}' should be written API:MODEL, where API is one of {', '.join(APIS)}")
    return name


def _base_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("should start with http:// or https:// and name a host")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("must not hold a password or a query, as suites are stored; use api_key_env")
    return url.rstrip("/")


def _variable_name(name: str) -> str:
    if not (name.isidentifier() and name.isupper()):
        raise ValueError("should be the name of an environment variable, in capitals, and not the key itself")
    return name


ModelName = Annotated[str, AfterValidator(_model_name)]
BaseUrl = Annotated[str, AfterValidator(_base_url)]
VariableName = Annotated[str, AfterValidator(_variable_name)]


class Price(Model):
    """USD per million tokens. Cached input costs the same as other input unless stated."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)


class CallSettings(Model):
    """Limits and patience, for anything that is called."""

    rpm: PositiveFloat | None = None
    """Requests per minute."""
    share: float = Field(default=1, gt=0, le=1)
    """The part of each limit to use, leaving the rest to production traffic."""
    timeout_s: PositiveFloat = 300
    """The deadline of one call, from its first byte out to its last byte in."""
    retries: int = Field(default=7, ge=0, le=100)

    def limits(self) -> dict[str, float]:
        """The stated limits per minute, by what they count."""
        return {"requests": self.rpm} if self.rpm else {}


class ModelSettings(CallSettings):
    tpm: PositiveFloat | None = None
    """Tokens per minute, input and output together."""
    input_tpm: PositiveFloat | None = None
    output_tpm: PositiveFloat | None = None
    quota: str | None = None
    """Models that give the same name here draw on one set of limits."""
    price: Price | None = None
    base_url: BaseUrl | None = None
    api_key_env: VariableName | None = None
    """The variable that holds the key. With a `base_url` and no variable, no key is sent."""

    def limits(self) -> dict[str, float]:
        tokens = {"tokens": self.tpm, "input-tokens": self.input_tpm, "output-tokens": self.output_tpm}
        return super().limits() | {kind: limit for kind, limit in tokens.items() if limit}
