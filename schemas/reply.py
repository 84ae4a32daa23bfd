"""What a call returned, in one form for all providers. This is what the cache holds."""

from typing import Literal

from pydantic import Field

from .base import Model

Finish = Literal["stop", "length", "refusal"]


class Tokens(Model):
    input: int
    """All of the input, cached parts included."""
    output: int
    cache_read: int = 0
    cache_write: int = 0


class Reply(Model):
    text: str = ""
    """The answer alone, without any thinking."""
    finish: Finish = "stop"
    model: str | None = None
    """The name that the provider answered with."""
    tokens: Tokens | None = None
    service_tier: str | None = None
    latency_s: float = 0
    cost_usd: float | None = None
    """None when the price or the usage is unknown."""
    attempts: int = 1
    simulated: bool = False
    received_at: float = 0
    limits: dict[str, float] = Field(default_factory=dict, exclude=True)
    """Limits per minute that the reply's headers stated."""
