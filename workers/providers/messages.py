"""Anthropic's Messages API."""

from typing import Any

import orjson

from ...schemas.base import Json, as_text
from ...schemas.errors import FieldError
from ...schemas.messages import text_of, tool_call
from ...schemas.reply import Finish, Reply, Tokens
from .api import Api, Request, calling, renamed, with_tools

DEFAULT_MAX_TOKENS = 8192  # required by the API; thinking counts towards it, rate limits do not
_SYSTEM_ROLES = ("system", "developer")
_FINISHES: dict[str, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}


class Messages(Api):
    vendor = "anthropic"
    path = "/v1/messages"

    def check_params(self, params: Json) -> None:
        super().check_params(params)
        gone = sorted(params.keys() & {"temperature", "top_p", "top_k"})
        if gone and not self.compatible:
            raise FieldError(("params", gone[0]), "Anthropic's API no longer accepts this; remove it")

    def body(self, request: Request) -> Json:
        system = [text_of(turn["content"]) for turn in request.messages if turn["role"] in _SYSTEM_ROLES]
        turns = _turns([turn for turn in request.messages if turn["role"] not in _SYSTEM_ROLES])
        body = {"model": self.model, "max_tokens": DEFAULT_MAX_TOKENS, "messages": turns, **request.params}
        if system:
            body["system"] = "\n\n".join(system)
        if request.schema:
            form = {"type": "json_schema", "schema": request.schema}
            body["output_config"] = request.params.get("output_config", {}) | {"format": form}
        return with_tools(body, [renamed(tool, "parameters", "input_schema") for tool in request.tools])

    def read(self, payload: Json) -> Reply:
        if payload.get("stop_reason") == "schema_enforcement_failed":
            raise ValueError("the provider could not enforce the schema")
        reply = Reply(
            text=text_of(payload["content"]),
            finish=_FINISHES.get(payload.get("stop_reason") or "", "stop"),
            model=payload.get("model"),
            tokens=anthropic_tokens(payload.get("usage")),
        )
        blocks = payload["content"]
        uses = [block for block in blocks if block["type"] == "tool_use"]
        return calling(reply, [tool_call(use["id"], use["name"], use["input"]) for use in uses], blocks)


def _turns(messages: list[Json]) -> list[Json]:
    turns: list[Json] = []
    results: list[Json] = []
    for message in messages:
        content = message.get("content") or ""
        if message["role"] != "tool":
            turns.append({"role": message["role"], "content": message.get("native") or _content(message)})
            results = []
            continue
        if not results:  # those of one step must come in one message
            turns.append({"role": "user", "content": results})
        result = {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": content}
        results.append(result | {"is_error": True} if message.get("is_error") else result)
    return turns


def _content(message: Json) -> str | list[Json]:
    content, calls = message.get("content") or "", message.get("tool_calls") or ()
    if isinstance(content, str) and not calls:
        return content
    parts = [{"type": "text", "text": content}] if content and isinstance(content, str) else content
    return [*map(_block, parts), *map(_tool_use, calls)]


def _block(part: Any) -> Json:
    if part["type"] != "image_url":
        return part
    url = part["image_url"]["url"]
    kind, is_inline, data = url.removeprefix("data:").partition(";base64,")
    source = (
        {"type": "base64", "media_type": kind, "data": data} if is_inline else {"type": "url", "url": url}
    )
    return {"type": "image", "source": source}


def _tool_use(call: Json) -> Json:
    arguments = orjson.loads(as_text(call["function"].get("arguments") or {}))
    return {"type": "tool_use", "id": call["id"], "name": call["function"]["name"], "input": arguments}


def anthropic_tokens(usage: Json | None) -> Tokens | None:
    """Anthropic leaves cached input out of `input_tokens`."""
    if not usage or usage.get("input_tokens") is None:
        return None
    read, written = usage.get("cache_read_input_tokens") or 0, usage.get("cache_creation_input_tokens") or 0
    return Tokens(
        input=usage["input_tokens"] + read + written,
        output=usage.get("output_tokens") or 0,
        cache_read=read,
        cache_write=written,
    )
