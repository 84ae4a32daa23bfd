"""What the rest of the code needs from a provider's API."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from ...schemas.base import Json
from ...schemas.errors import FieldError
from ...schemas.reply import Reply

Vendor = Literal["openai", "anthropic"]


@dataclass(slots=True)
class Request:
    messages: list[Json]
    """In OpenAI's chat form, whichever API they go to. One with `native` is sent back as it came."""
    params: Json = field(default_factory=dict)
    schema: Json | None = None
    """A JSON Schema that the reply must follow."""
    tools: list[Json] = field(default_factory=list)
    """Each is `{name, parameters}`, with a `description` and `strict` if the user gave them."""


class Api(ABC):
    """Translates between our forms and one API's. Bodies hold only what the user set."""

    vendor: ClassVar[Vendor]
    path: ClassVar[str]
    reserved: ClassVar[frozenset[str]] = frozenset({"model", "messages", "input", "stream", "n"})

    def __init__(self, model: str, *, compatible: bool) -> None:
        """`compatible` marks another maker's server that speaks this API."""
        self.model = model
        self.compatible = compatible

    @abstractmethod
    def body(self, request: Request) -> Json: ...

    @abstractmethod
    def read(self, payload: Json) -> Reply:
        """Raises KeyError, TypeError or the like if the payload is not a reply."""

    def check_params(self, params: Json) -> None:
        if refused := sorted(self.reserved & params.keys()):
            raise FieldError(("params", refused[0]), "evalfleet sets this itself; remove it")


def renamed(params: Json, old: str, new: str) -> Json:
    return {new if name == old else name: value for name, value in params.items()}


def with_tools(body: Json, tools: list[Json]) -> Json:
    """Those in `params`, such as the provider's own web search, stay."""
    return body | {"tools": [*tools, *body.get("tools", ())]} if tools else body


def calling(reply: Reply, calls: list[Json], native: list[Json]) -> Reply:
    if calls:
        reply.messages = [{"role": "assistant", "content": reply.text or None, "tool_calls": calls}]
        reply.native = native
    return reply


def output_cap(body: Json) -> int:
    cap = body.get("max_completion_tokens") or body.get("max_output_tokens") or body.get("max_tokens")
    return cap if isinstance(cap, int) else 0
