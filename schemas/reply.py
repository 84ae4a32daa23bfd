"""What a call returned, in one form for all providers. This is what the cache holds."""

from typing import Any, Literal

from pydantic import Field

from .base import Json, Model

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
    messages: list[Json] | None = None
    """A model's message if it calls tools, or an application's trace."""
    native: list[Json] | None = None
    """The message that calls tools as the provider wrote it, with the thinking that it wants back."""
    context: list[Any] | None = None
    crash: str | None = None
    """The exception that the user's application raised."""
    finish: Finish = "stop"
    model: str | None = None
    """The name that the provider answered with."""
    tokens: Tokens | None = None
    service_tier: str | None = None
    latency_s: float | None = 0
    """None for a reply from a batch."""
    cost_usd: float | None = None
    """None when the price or the usage is unknown."""
    metered: bool = True
    """False for an application that reports no usage: whatever it spends is no part of the run's bill."""
    attempts: int = 1
    simulated: bool = False
    received_at: float = 0
    limits: dict[str, float] = Field(default_factory=dict, exclude=True)
    """Limits per minute that the reply's headers stated."""
