"""Chat messages in OpenAI's form, the one form that evalfleet holds them in."""

import re
from typing import Any, TypeGuard

from .base import Json, as_text

_THINKING = re.compile(r"\s*<(think|thinking)>.*?(</\1>\s*|\Z)", re.DOTALL)
_TEXT_PARTS = ("text", "input_text", "output_text")


def is_conversation(value: object) -> TypeGuard[list[Json]]:
    return isinstance(value, list) and bool(value) and all(isinstance(m, dict) and "role" in m for m in value)


def text_of(content: Any) -> str:
    """The text of a message's content, which may be absent, text or a list of parts."""
    if content is None or isinstance(content, str):
        return content or ""
    texts = (part for part in content if isinstance(part, str) or part["type"] in _TEXT_PARTS)
    return "".join(part if isinstance(part, str) else part["text"] for part in texts)


def tool_call(call_id: str, name: str, arguments: object) -> Json:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": as_text(arguments)}}


def tool_result(call_id: str, content: object, *, failed: bool = False) -> Json:
    result = {"role": "tool", "tool_call_id": call_id, "content": as_text(content)}
    return result | {"is_error": True} if failed else result


def without_keys(message: Json, *keys: str) -> Json:
    return {key: value for key, value in message.items() if key not in keys}


def without_thinking(text: str) -> str:
    """Open models put their thinking in front of the answer, between tags."""
    thinking = _THINKING.match(text)
    return text[thinking.end() :] if thinking else text


def final_answer(messages: list[Json]) -> str:
    """The last thing that the assistant said."""
    said = (text_of(turn.get("content")) for turn in reversed(messages) if turn["role"] == "assistant")
    return next(filter(None, said), "")
