"""OpenAI's Responses API."""

from ...schemas.base import Json
from ...schemas.messages import text_of
from ...schemas.reply import Finish, Reply
from .api import Api, Request, renamed
from .chat import openai_tokens


class Responses(Api):
    vendor = "openai"
    path = "/responses"

    def body(self, request: Request) -> Json:
        params = renamed(request.params, "max_tokens", "max_output_tokens")
        items = [{"role": turn["role"], "content": text_of(turn.get("content"))} for turn in request.messages]
        # Unless told otherwise, this API keeps every request for 30 days.
        body = {"model": self.model, "input": items, "store": False, **params}
        if request.schema:
            form = {"type": "json_schema", "name": "verdict", "strict": True, "schema": request.schema}
            body["text"] = params.get("text", {}) | {"format": form}
        return body

    def read(self, payload: Json) -> Reply:
        if payload.get("status") not in (None, "completed", "incomplete"):
            raise ValueError(f"its status is {payload['status']}")
        parts = [part for item in payload["output"] if item["type"] == "message" for part in item["content"]]
        cut_by = (payload.get("incomplete_details") or {}).get("reason")
        finish: Finish = "length" if payload.get("status") == "incomplete" else "stop"
        if cut_by == "content_filter" or any(part["type"] == "refusal" for part in parts):
            finish = "refusal"
        return Reply(
            text="".join(part.get("text") or part.get("refusal") or "" for part in parts),
            finish=finish,
            model=payload.get("model"),
            tokens=openai_tokens(payload.get("usage"), "input_tokens", "output_tokens"),
            service_tier=payload.get("service_tier"),
        )
