"""What differs between the protocols, and the reading of messages that they share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from itertools import count
from typing import Any

from ...schemas.base import Json
from .exchange import Answer, Api, Call, Rejected, Usage
from .limits import Bucket, Charges

_serials = count(1)


class Dialect(ABC):
    api: Api
    path: str
    request_id_header: str
    overloaded_status: int
    refusals_count: bool
    """Whether a request that was refused still uses up one of the minute's requests."""

    def read(self, body: Json, headers: Mapping[str, str]) -> Call:
        if not body.get("model") or not isinstance(body["model"], str):
            raise Rejected("model: field required")
        if body.get("stream"):
            raise Rejected("stream: the simulator does not stream")
        messages = self.messages(body)
        texts = [text_of(message) for message in messages]
        asked = [text for text, message in zip(texts, messages, strict=True) if message.get("role") == "user"]
        cap = self.output_cap(body)
        if cap is not None and (not isinstance(cap, int) or cap < 1):
            raise Rejected("the limit on output tokens must be a positive integer")
        return Call(
            model=body["model"],
            api=self.api,
            body=body,
            headers=headers,
            text="\n".join(filter(None, texts)),
            question=asked[-1] if asked else "",
            schema=self.schema(body),
            output_cap=cap,
        )

    @abstractmethod
    def messages(self, body: Json) -> list[Json]:
        """The conversation, starting with the system prompt."""

    @abstractmethod
    def output_cap(self, body: Json) -> Any: ...

    @abstractmethod
    def schema(self, body: Json) -> Json | None: ...

    @abstractmethod
    def check(self, call: Call) -> None:
        """Raises `Rejected` where the provider would answer 400."""

    @abstractmethod
    def reply(self, call: Call, model: str, answer: Answer, usage: Usage) -> Json: ...

    @abstractmethod
    def error(self, status: int, message: str, *, no_quota: bool = False) -> Json: ...

    @abstractmethod
    def charges(self, call: Call) -> Charges:
        """What a request costs on arrival."""

    @abstractmethod
    def settlement(self, call: Call, usage: Usage) -> Charges:
        """What it costs beyond that, once answered."""

    @abstractmethod
    def limit_headers(self, buckets: Mapping[str, Bucket]) -> dict[str, str]: ...

    @abstractmethod
    def retry_headers(self, wait_s: float) -> dict[str, str]: ...


def new_id(prefix: str) -> str:
    return f"{prefix}_simulated{next(_serials)}"


def required_list(body: Json, key: str) -> list[Json]:
    if not body.get(key) or not isinstance(body[key], list):
        raise Rejected(f"{key}: at least one message is required")
    return body[key]


def text_of(content: Any) -> str:
    """The text in a message, a list of blocks or a tool's result."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        return text_of(content.get("text") or content.get("content") or content.get("output"))
    return content if isinstance(content, str) else ""
