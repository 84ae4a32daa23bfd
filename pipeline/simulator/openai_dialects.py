"""OpenAI's Chat Completions and Responses."""

import math
import time
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

from ...schemas.base import Json, as_text
from .dialect import Dialect, new_id, required_list
from .exchange import Answer, Call, Rejected, Usage, count_tokens
from .limits import Bucket, Charges
from .strict import strict_problem

_ERROR_CODES = {
    401: "invalid_api_key",
    404: "model_not_found",
    429: "rate_limit_exceeded",
    503: "server_is_overloaded",
}


class OpenAI(Dialect):
    request_id_header = "x-request-id"
    overloaded_status = 503
    refusals_count = True
    unsupported: tuple[str, ...]

    @abstractmethod
    def schema_format(self, body: Json) -> Json:
        """The object that holds `name`, `schema` and `strict`; empty if the request has none."""

    def schema(self, body: Json) -> Json | None:
        return self.schema_format(body).get("schema")

    def check(self, call: Call) -> None:
        for parameter in self.unsupported:
            if parameter in call.body:
                raise Rejected(f"Unsupported parameter: '{parameter}'.")
        if wanted := self.schema_format(call.body):
            if not wanted.get("name") or not isinstance(call.schema, dict):
                raise Rejected("A json_schema format needs a 'name' and a 'schema'.")
            if wanted.get("strict") and (problem := strict_problem(call.schema)):
                raise Rejected(f"Invalid schema for '{wanted['name']}': {problem}.")

    def error(self, status: int, message: str, *, no_quota: bool = False) -> Json:
        kind = "server_error" if status >= 500 else "invalid_request_error"
        code = _ERROR_CODES.get(status)
        if no_quota:
            kind, code = "insufficient_quota", "credit_balance_exhausted"
        elif status == 429:
            kind = "rate_limit_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}

    def charges(self, call: Call) -> Charges:
        prompt, cap = count_tokens(call.text), call.output_cap or 0
        return {"requests": 1, "tokens": max(prompt, cap), "input-tokens": prompt}

    def settlement(self, call: Call, usage: Usage) -> Charges:
        # The charge against `tokens` stands: OpenAI documents no refund of an unused cap.
        return {"output-tokens": usage.output}

    def limit_headers(self, buckets: Mapping[str, Bucket]) -> dict[str, str]:
        headers: dict[str, str] = {}
        for name in buckets.keys() & {"requests", "tokens"}:
            headers[f"x-ratelimit-limit-{name}"] = str(buckets[name].per_minute)
            headers[f"x-ratelimit-remaining-{name}"] = str(buckets[name].remaining)
            headers[f"x-ratelimit-reset-{name}"] = _duration(buckets[name].seconds_until_full())
        return headers

    def retry_headers(self, wait_s: float) -> dict[str, str]:
        return {"retry-after": str(math.ceil(wait_s)), "retry-after-ms": str(math.ceil(wait_s * 1000))}


class Chat(OpenAI):
    api = "chat"
    path = "/v1/chat/completions"
    unsupported = ("n",)

    def messages(self, body: Json) -> list[Json]:
        return required_list(body, "messages")

    def output_cap(self, body: Json) -> Any:
        return body.get("max_completion_tokens", body.get("max_tokens"))

    def schema_format(self, body: Json) -> Json:
        wanted = body.get("response_format") or {}
        return wanted.get("json_schema", wanted) if wanted.get("type") == "json_schema" else {}

    def reply(self, call: Call, model: str, answer: Answer, usage: Usage) -> Json:
        message: Json = {"role": "assistant", "content": answer.text, "refusal": None}
        finish = "length" if answer.finish == "length" else "tool_calls" if answer.tool_calls else "stop"
        if answer.tool_calls:
            message["content"] = answer.text or None
            message["tool_calls"] = [
                {"id": new_id("call"), "type": "function", "function": _function(tool_call)}
                for tool_call in answer.tool_calls
            ]
        if answer.finish == "refusal":
            message |= {"content": None, "refusal": _refusal(answer)}
        return {
            "id": new_id("chatcmpl"),
            "object": "chat.completion",
            "created": int(time.time()),
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": _usage("prompt", "completion", answer, usage),
        }


class Responses(OpenAI):
    api = "responses"
    path = "/v1/responses"
    unsupported = (
        "n",
        "messages",
        "max_tokens",
        "max_completion_tokens",
        "response_format",
        "reasoning_effort",
    )

    def messages(self, body: Json) -> list[Json]:
        system = {"role": "system", "content": body.get("instructions")}
        if isinstance(body.get("input"), str):
            return [system, {"role": "user", "content": body["input"]}]
        return [system, *required_list(body, "input")]

    def output_cap(self, body: Json) -> Any:
        return body.get("max_output_tokens")

    def schema_format(self, body: Json) -> Json:
        wanted = (body.get("text") or {}).get("format") or {}
        return wanted if wanted.get("type") == "json_schema" else {}

    def reply(self, call: Call, model: str, answer: Answer, usage: Usage) -> Json:
        cut_off = answer.finish == "length"
        status = "incomplete" if cut_off else "completed"
        output: list[Json] = []
        if answer.thinking is not None:
            summary = [{"type": "summary_text", "text": answer.thinking}]
            output.append({"id": new_id("rs"), "type": "reasoning", "summary": summary})
        if answer.text or answer.finish == "refusal":
            part = (
                {"type": "refusal", "refusal": _refusal(answer)}
                if answer.finish == "refusal"
                else {"type": "output_text", "text": answer.text, "annotations": []}
            )
            output.append(
                {
                    "id": new_id("msg"),
                    "type": "message",
                    "role": "assistant",
                    "status": status,
                    "content": [part],
                }
            )
        output += [
            {"type": "function_call", "call_id": new_id("call"), **_function(tool_call)}
            for tool_call in answer.tool_calls
        ]
        return {
            "id": new_id("resp"),
            "object": "response",
            "created_at": int(time.time()),
            "model": model,
            "status": status,
            "error": None,
            "incomplete_details": {"reason": "max_output_tokens"} if cut_off else None,
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": _usage("input", "output", answer, usage),
        }


def _function(tool_call: Json) -> Json:
    return {"name": tool_call["name"], "arguments": as_text(tool_call.get("arguments", {}))}


def _refusal(answer: Answer) -> str:
    return answer.text or "[simulated] I can't help with that."


def _usage(sent: str, received: str, answer: Answer, usage: Usage) -> Json:
    reasoning = min(usage.output, count_tokens(answer.thinking or ""))
    return {
        f"{sent}_tokens": usage.whole_input,
        f"{sent}_tokens_details": {
            "cached_tokens": usage.cache_read,
            "cache_write_tokens": usage.cache_write,
        },
        f"{received}_tokens": usage.output,
        f"{received}_tokens_details": {"reasoning_tokens": reasoning},
        "total_tokens": usage.whole_input + usage.output,
    }


def _duration(seconds: float) -> str:
    """As in `20ms`, `1.5s` and `6m0s`."""
    milliseconds = math.ceil(seconds * 1000)
    if milliseconds < 1000:
        return f"{milliseconds}ms"
    minutes, rest = divmod(milliseconds, 60_000)
    return f"{minutes}m{rest / 1000:g}s" if minutes else f"{rest / 1000:g}s"
