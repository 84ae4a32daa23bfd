"""Anthropic's Messages API."""

from ...schemas.base import Json
from ...schemas.errors import FieldError
from ...schemas.messages import text_of
from ...schemas.reply import Finish, Reply, Tokens
from .api import Api, Request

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
        turns = [
            {"role": turn["role"], "content": turn.get("content") or ""}
            for turn in request.messages
            if turn["role"] not in _SYSTEM_ROLES
        ]
        body = {"model": self.model, "max_tokens": DEFAULT_MAX_TOKENS, "messages": turns, **request.params}
        if system:
            body["system"] = "\n\n".join(system)
        if request.schema:
            form = {"type": "json_schema", "schema": request.schema}
            body["output_config"] = request.params.get("output_config", {}) | {"format": form}
        return body

    def read(self, payload: Json) -> Reply:
        if payload.get("stop_reason") == "schema_enforcement_failed":
            raise ValueError("the provider could not enforce the schema")
        return Reply(
            text=text_of(payload["content"]),
            finish=_FINISHES.get(payload.get("stop_reason") or "", "stop"),
            model=payload.get("model"),
            tokens=anthropic_tokens(payload.get("usage")),
        )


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
