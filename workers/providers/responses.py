"""OpenAI's Responses API."""

from collections.abc import Iterator

from ...schemas.base import Json, as_text
from ...schemas.messages import text_of, tool_call
from ...schemas.reply import Finish, Reply
from .api import Api, Request, calling, renamed, with_tools
from .chat import openai_tokens


class Responses(Api):
    vendor = "openai"
    path = "/responses"

    def body(self, request: Request) -> Json:
        params = renamed(request.params, "max_tokens", "max_output_tokens")
        items = [item for message in request.messages for item in _items(message)]
        # Unless told otherwise, this API keeps every request for 30 days.
        body = {"model": self.model, "input": items, "store": False, **params}
        if request.schema:
            form = {"type": "json_schema", "name": "verdict", "strict": True, "schema": request.schema}
            body["text"] = params.get("text", {}) | {"format": form}
        # Here alone a tool is strict unless it says otherwise, which would make every parameter required.
        return with_tools(body, [{"type": "function", "strict": False} | tool for tool in request.tools])

    def read(self, payload: Json) -> Reply:
        if payload.get("status") not in (None, "completed", "incomplete"):
            raise ValueError(f"its status is {payload['status']}")
        parts = [part for item in payload["output"] if item["type"] == "message" for part in item["content"]]
        cut_by = (payload.get("incomplete_details") or {}).get("reason")
        finish: Finish = "length" if payload.get("status") == "incomplete" else "stop"
        if cut_by == "content_filter" or any(part["type"] == "refusal" for part in parts):
            finish = "refusal"
        reply = Reply(
            text="".join(part.get("text") or part.get("refusal") or "" for part in parts),
            finish=finish,
            model=payload.get("model"),
            tokens=openai_tokens(payload.get("usage"), "input_tokens", "output_tokens"),
            service_tier=payload.get("service_tier"),
        )
        output = payload["output"]
        uses = [item for item in output if item["type"] == "function_call"]
        return calling(
            reply, [tool_call(use["call_id"], use["name"], use["arguments"]) for use in uses], output
        )


def _items(message: Json) -> Iterator[Json]:
    content, calls = message.get("content"), message.get("tool_calls") or ()
    if "native" in message:
        yield from message["native"]
        return
    if message["role"] == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": text_of(content)}
    elif message["role"] == "user" and isinstance(content, list):
        yield {"role": "user", "content": list(map(_part, content))}
    elif content or not calls:
        yield {"role": message["role"], "content": text_of(content)}
    for call in calls:
        name, arguments = call["function"]["name"], as_text(call["function"].get("arguments") or {})
        yield {"type": "function_call", "call_id": call["id"], "name": name, "arguments": arguments}


def _part(part: Json) -> Json:
    if part["type"] == "image_url":
        return {"type": "input_image", "detail": "auto"} | renamed(part["image_url"], "url", "image_url")
    return part | {"type": "input_text"} if part["type"] == "text" else part
