"""OpenAI's embeddings API, as a service that says how alike two texts are."""

import math

from ...schemas.base import Json
from ...schemas.models import ModelSettings
from ...schemas.reply import Reply
from ..permissions import Permissions
from .api import Api, Request
from .chat import openai_tokens
from .model import LanguageModel


class Embeddings(Api):
    """A reply's text is the cosine of two messages. Their vectors, at 60 kB, would crowd the cache."""

    vendor = "openai"
    path = "/embeddings"
    reserved = frozenset({"model", "input", "encoding_format"})

    def body(self, request: Request) -> Json:
        return {
            "model": self.model,
            "input": [message["content"] for message in request.messages],
            **request.params,
        }

    def read(self, payload: Json) -> Reply:
        left, right = (item["embedding"] for item in payload["data"])
        lengths = math.hypot(*left) * math.hypot(*right)
        if not 0 < lengths < math.inf:
            raise ValueError("a vector has no direction")
        cosine = sum(a * b for a, b in zip(left, right, strict=True)) / lengths
        tokens = openai_tokens(payload.get("usage"), "prompt_tokens", "completion_tokens")
        return Reply(text=repr(round(cosine, 6)), model=payload.get("model"), tokens=tokens)


class EmbeddingModel(LanguageModel):
    def __init__(self, name: str, settings: ModelSettings, permissions: Permissions) -> None:
        super().__init__(name, settings, permissions)
        self.api = Embeddings(self.api.model, compatible=self.api.compatible)
        self.identity = self.endpoint.url + self.api.path
