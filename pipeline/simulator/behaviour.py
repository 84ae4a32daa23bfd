"""How a simulated model is configured."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from ...schemas.base import Model

Fault = Literal[
    "server_error",
    "overloaded",
    "disconnect",
    "hang",
    "drip",
    "html",
    "bad_key",
    "no_quota",
    "prose",
    "truncated",
]
Confidence = Literal["high", "medium", "low"]
Share = Annotated[float, Field(ge=0, le=1)]
PerMinute = Annotated[int, Field(gt=0)]

ANY_MODEL = "*"


class AnswerRule(Model):
    when: re.Pattern[str]
    """Searched in all the request's text, the system prompt included."""
    say: str


class VerdictRule(Model):
    when: re.Pattern[str]
    passes: bool = True
    confidence: Confidence = "high"
    reason: str | None = None


class Behaviour(Model):
    latency_ms: float = Field(default=0, ge=0)
    """The median wait before a reply."""
    latency_spread: float = Field(default=0, ge=0, le=10)
    """Sigma of the log-normal wait: at 0.5, one call in twenty takes over 2.3 times the median."""
    rpm: PerMinute | None = None
    tpm: PerMinute | None = None
    input_tpm: PerMinute | None = None
    output_tpm: PerMinute | None = None
    burst_s: float = Field(default=2, gt=0)
    """How many seconds' worth of a limit can be spent at once."""
    limit_headers: bool = True
    max_concurrent: int | None = Field(default=None, gt=0)
    snapshot: str | None = None
    """The model's name in replies, if not the one asked for."""
    batch_api: bool = True
    batch_s: float = Field(default=0, ge=0)
    """How long a batch takes. Its requests finish evenly over that time."""
    batch_expiry_s: float = Field(default=86_400, gt=0, le=1e9)
    batch_queue: int | None = Field(default=None, gt=0)
    """The most requests that may wait in OpenAI's batches. It stands for the limit on queued tokens."""
    faults: dict[Fault, Share] = Field(default_factory=dict)
    seed: int = 0
    answers: list[AnswerRule] = Field(default_factory=list)
    verdicts: list[VerdictRule] = Field(default_factory=list)
    """For requests that carry a JSON Schema."""

    @field_validator("faults")
    @classmethod
    def _shares_fit(cls, faults: dict[Fault, float]) -> dict[Fault, float]:
        if round(sum(faults.values()), 9) > 1:
            raise ValueError("the shares add up to more than 1")
        return faults

    @field_validator("answers", "verdicts", mode="before")
    @classmethod
    def _splice(cls, rules: Any) -> Any:
        """YAML cannot join lists, so a list among the rules (an alias) stands for its items."""
        if not isinstance(rules, list):
            return rules
        return [rule for item in rules for rule in (item if isinstance(item, list) else [item])]
