"""OpenAI's embeddings. The vectors know spelling, not meaning."""

import base64
import math
import struct
import zlib
from typing import Any

import orjson

from ...schemas.base import Json, as_text
from .exchange import Answer, Call, Rejected, Usage, count_tokens
from .openai_dialects import OpenAI

_DIMENSIONS, _MAX_DIMENSIONS = 256, 3072
_MAX_INPUTS, _MAX_TOKENS = 2048, 8192


class Embeddings(OpenAI):
    api = "embeddings"
    path = "/v1/embeddings"
    unsupported = ("messages",)

    def messages(self, body: Json) -> list[Json]:
        return [{"role": "user", "content": text} for text in _texts(body)]

    def output_cap(self, body: Json) -> Any:
        return None

    def schema_format(self, body: Json) -> Json:
        return {}

    def check(self, call: Call) -> None:
        super().check(call)
        if any(count_tokens(text) > _MAX_TOKENS for text in _texts(call.body)):
            raise Rejected(f"input: a text is longer than {_MAX_TOKENS} tokens")
        size = call.body.get("dimensions", _DIMENSIONS)
        if not isinstance(size, int) or not 0 < size <= _MAX_DIMENSIONS:
            raise Rejected(f"dimensions: must be from 1 to {_MAX_DIMENSIONS}")

    def reply(self, call: Call, model: str, answer: Answer, usage: Usage) -> Json:
        vectors = [] if answer.fault in ("prose", "truncated") else orjson.loads(answer.text)
        if call.body.get("encoding_format") == "base64":
            vectors = [base64.b64encode(struct.pack(f"<{len(v)}f", *v)).decode() for v in vectors]
        return {
            "object": "list",
            "model": model,
            "data": [{"object": "embedding", "index": n, "embedding": v} for n, v in enumerate(vectors)],
            "usage": {"prompt_tokens": usage.whole_input, "total_tokens": usage.whole_input},
        }


def embed(call: Call) -> Answer:
    return Answer(
        as_text([_vector(text, call.body.get("dimensions", _DIMENSIONS)) for text in _texts(call.body)])
    )


def _texts(body: Json) -> list[str]:
    given: Any = body.get("input")
    texts: list[Any] = given if isinstance(given, list) else [given]
    if not 0 < len(texts) <= _MAX_INPUTS or not all(text and isinstance(text, str) for text in texts):
        raise Rejected(f"input: must be from 1 to {_MAX_INPUTS} texts, none of them empty")
    return texts


def _vector(text: str, size: int) -> list[float]:
    """Hashed runs of three characters, which work with or without spaces between words."""
    counts, padded = [0] * size, f" {text.casefold()} "
    for start in range(len(padded) - 2):
        counts[zlib.crc32(padded[start : start + 3].encode()) % size] += 1
    length = math.hypot(*counts)
    return [count / length for count in counts]
