"""The ways in which tracing tools write messages, as a case's input and output in OpenAI's form."""

from contextlib import suppress
from typing import Any

import orjson

from ...schemas.base import Json, as_text
from ...schemas.errors import FieldError
from ...schemas.messages import final_answer, is_conversation
from ..datasets.fields import read_input

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant"}
_LANGCHAIN_TYPES = ("human", "ai", "system", "tool")
_WRAPPERS = ("messages", "message", "input", "question", "query", "output", "answer", "response", "text")


def decoded(value: Any) -> Any:
    """The value that a string holds as JSON, or else the string."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{", '"'):
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(value)
    return value


def unwrapped(value: Any) -> Any:
    """Messages or text if the value holds them. Anything else stays as it is."""
    value = decoded(value)
    with suppress(LookupError, TypeError, AttributeError, RecursionError):
        return _unwrap(value)
    return value


def tool_call(call_id: Any, name: Any, arguments: Any) -> Json:
    function = {"name": name, "arguments": as_text({} if arguments is None else arguments)}
    return {"id": call_id, "type": "function", "function": function}


def tool_calls(calls: Any) -> list[Json]:
    """From OpenAI's, LangChain's or Langfuse's form."""
    calls = decoded(calls)
    result: list[Json] = []
    for call in map(decoded, calls if isinstance(calls, list) else []):
        if isinstance(call, dict) and isinstance(function := call.get("function", call), dict):
            arguments = function.get("arguments", function.get("args"))
            result.append(tool_call(call.get("id"), function.get("name"), arguments))
    return result


def tool_turns(call_id: Any, name: Any, arguments: Any, result: Any) -> list[Json]:
    result = decoded(result)
    if isinstance(result, dict) and list(result) == ["output"]:
        result = result["output"]
    return [
        {"role": "assistant", "content": None, "tool_calls": [tool_call(call_id, name, decoded(arguments))]},
        {"role": "tool", "tool_call_id": call_id, "content": "" if result is None else as_text(result)},
    ]


def as_input(value: Any) -> Any:
    """What a dataset accepts: a list that is not a valid conversation becomes its JSON."""
    try:
        return read_input(value)
    except FieldError:
        return as_text(value)


def as_output(value: Any) -> Any:
    if not is_conversation(value):
        return value
    try:
        answer = final_answer(value)
    except (LookupError, TypeError):
        return as_text(value)
    return answer if len(value) == 1 and answer and not value[0].get("tool_calls") else value


def _unwrap(value: Any) -> Any:
    if isinstance(value, list):
        if len(value) == 1 and isinstance(value[0], list):  # LangChain's batch of one
            return _unwrap(value[0])
        turns = [_turns(item) for item in value]
        return [turn for group in turns for turn in group] if value and all(turns) else value
    if not isinstance(value, dict):
        return value
    if turns := _turns(value):
        return turns
    if "choices" in value:
        return _unwrap({"role": "assistant"} | value["choices"][0]["message"])
    if "generations" in value:
        first = value["generations"][0]
        first = first[0] if isinstance(first, list) else first
        return _unwrap(first.get("message") or first["text"])
    if "messages" in value:
        return _unwrap(value["messages"])
    return _unwrap(*value.values()) if len(value) == 1 and next(iter(value)) in _WRAPPERS else value


def _turns(item: Any) -> list[Json]:
    if not isinstance(item, dict):
        return []
    if "lc" in item:
        item = {"type": item["id"][-1].removesuffix("Chunk").removesuffix("Message").lower()} | item["kwargs"]
    role = item.get("role") or (item.get("type") in _LANGCHAIN_TYPES and "content" in item and item["type"])
    if not role or item.keys().isdisjoint(("content", "parts", "tool_calls", "refusal")):
        return []
    role = _ROLES.get(role) or role
    if "parts" in item:
        return _from_parts(role, item["parts"])
    turn = {"role": role, "content": item.get("content") or item.get("refusal") or ""}
    if calls := tool_calls(item.get("tool_calls")):
        turn |= {"content": turn["content"] or None, "tool_calls": calls}
    return [turn | {key: item[key] for key in ("tool_call_id", "name") if item.get(key)}]


def _from_parts(role: str, parts: list[Json]) -> list[Json]:
    text = "".join(part["content"] for part in parts if part["type"] == "text")
    calls = [tool_call(p.get("id"), p["name"], p.get("arguments")) for p in parts if p["type"] == "tool_call"]
    turns: list[Json] = [
        {"role": "tool", "tool_call_id": p.get("id"), "content": as_text(p.get("response", p.get("result")))}
        for p in parts
        if p["type"] == "tool_call_response"
    ]
    if calls:
        turns.append({"role": role, "content": text or None, "tool_calls": calls})
    elif text or not turns:
        turns.append({"role": role, "content": text})
    return turns
