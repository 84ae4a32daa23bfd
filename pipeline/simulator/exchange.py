"""A request and its reply, in no provider's form."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ...schemas.base import Json
from .behaviour import Confidence, Fault
from .verdicts import Verdict

Api = Literal["chat", "responses", "messages", "embeddings"]

CHARACTERS_PER_TOKEN = 4
_NUMBERED = re.compile(r"numbered 1 to ([0-9]{1,4})\b")


def count_tokens(text: str) -> int:
    return -(-len(text) // CHARACTERS_PER_TOKEN)


class Usage(NamedTuple):
    input: int = 0
    """Only what was neither read from the prompt cache nor written to it."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def whole_input(self) -> int:
        return self.input + self.cache_read + self.cache_write


@dataclass(frozen=True, slots=True)
class Call:
    model: str
    api: Api
    body: Json
    headers: Mapping[str, str]
    """Names match in any case."""
    text: str
    """The text of the system prompt and of every message, joined by line breaks."""
    question: str
    """The text of the last user message."""
    schema: Json | None
    output_cap: int | None
    batched: bool = False

    def verdict(
        self, passes: bool = True, confidence: Confidence = "high", reason: str | None = None
    ) -> Json:
        """The request's schema, filled in with the best or the worst of every choice."""
        if self.schema is None:
            raise ValueError("this request carries no JSON Schema, so it has no verdict")
        count = int(stated[1]) if (stated := _NUMBERED.search(self.text)) else 0
        return Verdict(self.schema, passes, confidence, reason, count).fill(self.schema)


@dataclass(frozen=True, slots=True)
class Answer:
    text: str = ""
    tool_calls: Sequence[Json] = ()
    """Each is `{name, arguments}`."""
    thinking: str | None = None
    finish: Literal["stop", "length", "refusal"] = "stop"
    usage: Sequence[int] | None = None
    """The fields of `Usage`, in order. Estimated from the text if absent."""
    fault: Fault | None = None
    status: int | None = None
    """From 400 up, the reply is the provider's error with `text` as its message."""
    headers: Mapping[str, str] = field(default_factory=dict)
    body: Any = None
    """JSON to send in place of the provider's form."""
    delay_s: float = 0


Script = Callable[[Call], Answer | str | Json | None]


class Rejected(Exception):
    """A request that the provider would not accept, however often it is sent."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status
