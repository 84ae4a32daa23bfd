"""What a trace shows: the tool calls with their results, and who said what."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from ...schemas.base import Json, as_text
from ...schemas.case import Case
from ...schemas.messages import text_of
from ...schemas.trial import Output, Score
from .json_values import json_or_text
from .reasons import quoted


@dataclass(slots=True, eq=False)
class MadeCall:
    name: str
    arguments: Any
    """Text, if the model wrote something other than JSON."""
    step: int
    """The position of its message. Calls that share one were made at once."""
    result: str | None = None
    failed: bool = False

    def __str__(self) -> str:
        return shown_call(self.name, self.arguments)


def shown_call(name: str, arguments: Any) -> str:
    return f"{name}({quoted(arguments, 120)})" if arguments else name


def calls_in(output: Output, error_prefix: str | None = None) -> list[MadeCall]:
    calls: list[MadeCall] = []
    waiting: defaultdict[str | None, deque[MadeCall]] = defaultdict(deque)
    for step, message in enumerate(output.messages or ()):
        if message["role"] == "assistant":
            fresh: defaultdict[str | None, deque[MadeCall]] = defaultdict(deque)
            for entry in message.get("tool_calls") or ():
                function = entry.get("function", entry)
                calls.append(MadeCall(function["name"], json_or_text(function.get("arguments") or {}), step))
                fresh[entry.get("id")].append(calls[-1])
            waiting |= fresh  # logs reuse ids, so a result belongs to the latest call with its id
        elif message["role"] == "tool" and (unanswered := waiting[message.get("tool_call_id")]):
            call = unanswered.popleft()
            call.result = content_of(message)
            call.failed = bool(message.get("is_error")) or bool(
                error_prefix and call.result.lstrip().startswith(error_prefix)
            )
    return calls


def no_trace() -> Score:
    return Score(
        status="error", reason="the output has no trace, so its calls are unknown; return its messages"
    )


def content_of(message: Json) -> str:
    content = message.get("content")
    try:
        return text_of(content)
    except (LookupError, TypeError):  # a tool's result, logged as the object that it was
        return as_text(content)


def said_by(roles: Iterable[str], case: Case, output: Output) -> list[str]:
    """From the input and the trace. An input that is not a conversation is the user's."""
    given = (
        case.input
        if isinstance(case.input, list)
        else [{"role": "user", "content": as_text(case.input or "")}]
    )
    return [content_of(message) for message in (*given, *(output.messages or ())) if message["role"] in roles]


def is_named(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
