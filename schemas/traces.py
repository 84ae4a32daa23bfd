"""Reads what an application returned, in any of the common forms, into ours."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import orjson
from pydantic_core import to_json

from .base import Json, as_text
from .messages import final_answer, text_of, tool_call, tool_result

_KEYS = {"output", "messages", "tool_calls", "context", "usage", "model"}
_ROLES = {name: name for name in ("system", "developer", "user", "assistant", "tool")} | {
    "human": "user",
    "ai": "assistant",
    "aimessagechunk": "assistant",
    "function": "tool",
}
_RESPONSES_ITEMS = ("function_call", "function_call_output", "reasoning")
_CHUNK_TEXTS = ("text", "page_content", "content")


class Trace(NamedTuple):
    text: str
    messages: list[Json] | None = None
    context: list[Any] | None = None
    usage: Json | None = None
    model: str | None = None


def as_json(value: Any, fallback: Callable[[Any], Any] | None = None) -> Any:
    """Models, dataclasses, dates and the like as plain data. Raises ValueError."""
    if isinstance(value, str):
        return value
    return orjson.loads(to_json(value, inf_nan_mode="null", fallback=fallback))


def is_trace(value: Any) -> bool:
    """An object that merely has an `output` among keys of its own is a structured answer."""
    if not isinstance(value, dict):
        return _are_messages(value)
    known = value.keys() & _KEYS
    if "output" in value:
        return len(known) > 1 or value.keys() <= {"input", "output"}
    return _are_messages(value.get("messages")) or ("tool_calls" in value and known == value.keys())


def read_trace(value: Any) -> Trace:
    """Anything that is not a trace is the answer itself. Raises ValueError for a malformed trace."""
    if not is_trace(value):
        return Trace("" if value is None else as_text(value))
    parts: Json = value if isinstance(value, dict) else {"messages": value}
    try:
        given = parts.get("messages")
        given = _short_calls(parts.get("tool_calls")) if given is None else given
        messages = None if given is None else read_messages(given)
        output = parts.get("output")
        text = final_answer(messages or []) if output is None else as_text(output)
        usage, model = parts.get("usage"), parts.get("model")
        return Trace(
            text, messages, _chunks(parts.get("context")), usage and dict(usage), model and str(model)
        )
    except KeyError as error:
        raise ValueError(f"a message or a tool call lacks {error}") from None
    except (LookupError, TypeError, AttributeError):
        raise ValueError("its messages should be in OpenAI's, Anthropic's or LangChain's form") from None


def read_messages(items: list[Json]) -> list[Json]:
    messages = [message for item in items for message in _converted(_unwrapped(item))]
    unanswered: list[str] = []
    for index, message in enumerate(messages):  # older forms have no ids, and pair up by order
        for number, call in enumerate(message.get("tool_calls", ())):
            call["id"] = call["id"] or f"call_{index}_{number}"
            unanswered.append(call["id"])
        if message["role"] == "tool":
            message["tool_call_id"] = message["tool_call_id"] or next(iter(unanswered), "")
            if message["tool_call_id"] in unanswered:
                unanswered.remove(message["tool_call_id"])
    return messages


def _are_messages(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_is_message, value))


def _is_message(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    item = _unwrapped(item)
    if item.get("type") in _RESPONSES_ITEMS or (
        item.get("kind") in ("request", "response") and "parts" in item
    ):
        return True
    return _role(item) is not None and not item.keys().isdisjoint(("content", "tool_calls", "function_call"))


def _role(item: Json) -> str | None:
    return _ROLES.get(str(item.get("role") or item.get("type")).lower())


def _unwrapped(item: Json) -> Json:
    """LangChain's two ways of saving a message."""
    if (
        "lc" in item
        and isinstance(item.get("kwargs"), dict)
        and isinstance(item.get("id"), list)
        and item["id"]
    ):
        return item["kwargs"] | {"type": str(item["id"][-1]).partition("Message")[0]}
    if item.keys() == {"type", "data"} and isinstance(item["data"], dict):
        return item["data"] | {"type": item["type"]}
    return item


def _converted(item: Json) -> Iterator[Json]:
    if "parts" in item and "kind" in item:
        yield from _from_pydantic_ai(item["parts"])
    elif item.get("type") == "function_call":
        yield _assistant("", [_call(item | {"id": item.get("call_id")})])
    elif item.get("type") == "function_call_output":
        yield tool_result(item["call_id"], _result_text(item["output"]))
    elif item.get("type") != "reasoning":
        yield from _from_chat(item)


def _from_chat(item: Json) -> Iterator[Json]:
    role, content = _role(item), item.get("content")
    if role is None:
        raise ValueError(f"{item.get('role') or item.get('type')!r} is not the role of a message")
    if role == "tool":
        failed = bool(item.get("is_error")) or item.get("status") == "error"
        yield tool_result(item.get("tool_call_id") or "", _result_text(content), failed=failed)
        return
    blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    if role == "assistant":
        calls = [*(item.get("tool_calls") or ()), *(item.get("invalid_tool_calls") or ())]
        calls = calls or (item.get("additional_kwargs") or {}).get("tool_calls")
        calls = calls or [block for block in blocks if block["type"].endswith("tool_use")]
        calls = calls or filter(None, [item.get("function_call")])
        yield _assistant(text_of(content) or item.get("refusal") or "", list(map(_call, calls)))
    results = [block for block in blocks if block["type"].endswith("tool_result")]
    for block in results:
        failed = bool(block.get("is_error"))
        yield tool_result(block["tool_use_id"], _result_text(block.get("content")), failed=failed)
    if role != "assistant" and (text_of(content) or not results):
        yield {"role": role, "content": text_of(content)}


def _from_pydantic_ai(parts: list[Json]) -> Iterator[Json]:
    said = "".join(part["content"] for part in parts if part["part_kind"] == "text")
    calls = [
        tool_call(part["tool_call_id"], part["tool_name"], part.get("args") or {})
        for part in parts
        if part["part_kind"].endswith("tool-call")
    ]
    if said or calls:
        yield _assistant(said, calls)
    for part in parts:
        kind = part["part_kind"]
        if kind in ("system-prompt", "user-prompt"):
            yield {"role": kind.partition("-")[0], "content": _result_text(part["content"])}
        elif kind.endswith(("tool-return", "retry-prompt")) and part.get("tool_name"):
            failed = kind == "retry-prompt" or part.get("outcome", "success") != "success"
            yield tool_result(part["tool_call_id"], _result_text(part["content"]), failed=failed)


def _assistant(text: str, calls: list[Json]) -> Json:
    if not calls:
        return {"role": "assistant", "content": text}
    return {"role": "assistant", "content": text or None, "tool_calls": calls}


def _call(call: Json) -> Json:
    function = call.get("function") or call
    arguments = next(filter(None, map(function.get, ("arguments", "args", "input"))), {})
    return tool_call(str(call.get("id") or ""), function["name"], arguments)


def _short_calls(calls: list[Any] | None) -> list[Json] | None:
    """From `[{name, arguments, result}]`, or mere names."""
    if calls is None:
        return None
    messages: list[Json] = []
    for number, given in enumerate(calls if isinstance(calls, list) else [calls], 1):
        call = {"id": f"call_{number}"} | ({"name": given} if isinstance(given, str) else given)
        messages.append(_assistant("", [call]))
        if error := call.get("error"):
            messages.append(tool_result(call["id"], error, failed=True))
        elif "result" in call:
            messages.append(tool_result(call["id"], call["result"]))
    return messages


def _result_text(content: Any) -> str:
    is_text = isinstance(content, list) and all(
        isinstance(part, dict) and part.get("type") == "text" and "text" in part for part in content
    )
    return text_of(content) if content is None or (content and is_text) else as_text(content)


def _chunks(context: Any) -> list[Any] | None:
    if context is None:
        return None
    return [_chunk(chunk) for chunk in (context if isinstance(context, list) else [context])]


def _chunk(chunk: Any) -> str | Json:
    if not isinstance(chunk, dict):
        return as_text(chunk)
    text = as_text(next((chunk[key] for key in _CHUNK_TEXTS if key in chunk), chunk))
    for holder in (chunk, chunk.get("metadata")):
        if isinstance(holder, dict) and holder.get("id") is not None:
            return {"id": as_text(holder["id"]), "text": text}
    return text
