"""Anthropic's Messages."""

import math
import time
from collections.abc import Mapping
from typing import Any

from ...schemas.base import Json
from .dialect import Dialect, new_id, required_list
from .exchange import Answer, Call, Rejected, Usage, count_tokens
from .limits import Bucket, Charges

_UNSUPPORTED = ("temperature", "top_p", "top_k", "n", "response_format", "max_completion_tokens")
_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


class Messages(Dialect):
    api = "messages"
    path = "/v1/messages"
    request_id_header = "request-id"
    overloaded_status = 529
    refusals_count = False

    def messages(self, body: Json) -> list[Json]:
        return [{"role": "system", "content": body.get("system")}, *required_list(body, "messages")]

    def output_cap(self, body: Json) -> Any:
        return body.get("max_tokens")

    def schema(self, body: Json) -> Json | None:
        return ((body.get("output_config") or {}).get("format") or {}).get("schema")

    def check(self, call: Call) -> None:
        if call.output_cap is None:
            raise Rejected("max_tokens: field required")
        for parameter in _UNSUPPORTED:
            if parameter in call.body:
                raise Rejected(f"{parameter}: extra inputs are not permitted")
        if call.schema is not None and not isinstance(call.schema, dict):
            raise Rejected("output_config.format.schema: must be an object")
        for index, message in enumerate(call.body["messages"]):
            if message.get("role") not in ("user", "assistant"):
                raise Rejected(f"messages.{index}.role: must be 'user' or 'assistant'")

    def reply(self, call: Call, model: str, answer: Answer, usage: Usage) -> Json:
        content: list[Json] = []
        if answer.thinking is not None:
            content.append({"type": "thinking", "thinking": answer.thinking, "signature": "simulated"})
        if answer.text:
            content.append({"type": "text", "text": answer.text})
        content += [
            {
                "type": "tool_use",
                "id": new_id("toolu"),
                "name": call["name"],
                "input": call.get("arguments", {}),
            }
            for call in answer.tool_calls
        ]
        finished = "tool_use" if answer.tool_calls else "end_turn"
        return {
            "id": new_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": content,
            "stop_reason": {"stop": finished, "length": "max_tokens", "refusal": "refusal"}[answer.finish],
            "stop_details": {"type": "refusal", "category": None} if answer.finish == "refusal" else None,
            "stop_sequence": None,
            "usage": {
                "input_tokens": usage.input,
                "output_tokens": usage.output,
                "cache_read_input_tokens": usage.cache_read,
                "cache_creation_input_tokens": usage.cache_write,
            },
        }

    def error(self, status: int, message: str, *, no_quota: bool = False) -> Json:
        kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
        details = {"details": {"error_code": "enforced_spend_limit_reached"}} if no_quota else {}
        return {"type": "error", "error": {"type": kind, "message": message, **details}}

    def charges(self, call: Call) -> Charges:
        prompt = count_tokens(call.text)
        return {"requests": 1, "tokens": prompt, "input-tokens": prompt}

    def settlement(self, call: Call, usage: Usage) -> Charges:
        # Cache reads are free, and output counts as generated, whatever `max_tokens` was.
        correction = usage.input + usage.cache_write - count_tokens(call.text)
        return {
            "tokens": correction + usage.output,
            "input-tokens": correction,
            "output-tokens": usage.output,
        }

    def limit_headers(self, buckets: Mapping[str, Bucket]) -> dict[str, str]:
        shown = dict(buckets)
        if token_buckets := [bucket for name, bucket in buckets.items() if name != "requests"]:
            shown["tokens"] = min(token_buckets, key=lambda bucket: bucket.remaining)
        headers: dict[str, str] = {}
        for name, bucket in shown.items():
            remaining = bucket.remaining if name == "requests" else round(bucket.remaining, -3)
            full_at = time.gmtime(math.ceil(time.time() + bucket.seconds_until_full()))
            headers[f"anthropic-ratelimit-{name}-limit"] = str(bucket.per_minute)
            headers[f"anthropic-ratelimit-{name}-remaining"] = str(remaining)
            headers[f"anthropic-ratelimit-{name}-reset"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", full_at)
        return headers

    def retry_headers(self, wait_s: float) -> dict[str, str]:
        return {"retry-after": str(math.ceil(wait_s))}
