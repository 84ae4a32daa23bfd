"""OpenAI's Chat Completions, which most compatible servers also speak."""

from ...schemas.base import Json
from ...schemas.messages import text_of, tool_call, without_keys, without_thinking
from ...schemas.reply import Finish, Reply, Tokens
from .api import Api, Request, calling, renamed, with_tools

_FINISHES: dict[str, Finish] = {"length": "length", "content_filter": "refusal"}


class ChatCompletions(Api):
    vendor = "openai"
    path = "/chat/completions"

    def body(self, request: Request) -> Json:
        params = request.params
        if not self.compatible:  # OpenAI's reasoning models reject the older name; other servers need it
            params = renamed(params, "max_tokens", "max_completion_tokens")
        body = {"model": self.model, "messages": list(map(_sendable, request.messages)), **params}
        if request.schema:
            form = {"name": "verdict", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": form}
        return with_tools(body, [{"type": "function", "function": tool} for tool in request.tools])

    def read(self, payload: Json) -> Reply:
        choice = payload["choices"][0]
        message, refusal = choice["message"], choice["message"].get("refusal")
        if choice.get("finish_reason") == "error":
            raise ValueError("the server gave up part-way")
        reply = Reply(
            text=refusal or without_thinking(text_of(message.get("content"))),
            finish="refusal" if refusal else _FINISHES.get(choice.get("finish_reason"), "stop"),
            model=payload.get("model"),
            tokens=openai_tokens(payload.get("usage"), "prompt_tokens", "completion_tokens"),
            service_tier=payload.get("service_tier"),
        )
        if not (given := message.get("tool_calls")):
            return reply
        calls = [
            tool_call(
                call.get("id") or f"call_{number}",
                call["function"]["name"],
                call["function"].get("arguments") or {},
            )
            for number, call in enumerate(given, 1)
        ]
        # Compatible servers want their reasoning and signatures back, under names of their own.
        native = {key: value for key, value in message.items() if value and key != "annotations"}
        sent_back = [old | new for old, new in zip(given, calls, strict=True)]
        return calling(
            reply, calls, [{"role": "assistant", "content": None} | native | {"tool_calls": sent_back}]
        )


def _sendable(message: Json) -> Json:
    if "native" in message:
        return message["native"][0]
    return without_keys(message, "is_error", "context") if len(message) > 2 else message


def openai_tokens(usage: Json | None, input_key: str, output_key: str) -> Tokens | None:
    if not usage or usage.get(input_key) is None:
        return None
    details = usage.get(f"{input_key}_details") or {}
    return Tokens(
        input=usage[input_key],
        output=usage.get(output_key) or 0,
        cache_read=details.get("cached_tokens") or 0,
        cache_write=details.get("cache_write_tokens") or 0,
    )
