"""OpenAI's rules for a schema sent with `strict: true`."""

from collections.abc import Iterator
from typing import Any

from ...schemas.base import Json

_FORBIDDEN = ("allOf", "not", "if", "then", "else", "dependentRequired", "dependentSchemas")
_MAX_LEVELS = 10


def strict_problem(schema: Json) -> str | None:
    """The first rule that the schema breaks."""
    if schema.get("type") != "object" or "anyOf" in schema:
        return "the root must be an object"
    return next(_problems(schema, "#", 1), None)


def _problems(schema: Any, path: str, level: int) -> Iterator[str]:
    if not isinstance(schema, dict):
        return
    yield from (f"at {path}, '{keyword}' is not permitted" for keyword in _FORBIDDEN if keyword in schema)
    properties = schema.get("properties", {})
    kind = schema.get("type")
    if properties or "object" in (kind if isinstance(kind, list) else [kind]):
        if level > _MAX_LEVELS:
            yield f"at {path}, objects nest more than {_MAX_LEVELS} deep"
        if schema.get("additionalProperties") is not False:
            yield f"at {path}, 'additionalProperties' must be false"
        if optional := properties.keys() - schema.get("required", ()):
            yield f"at {path}, 'required' must include '{min(optional)}'"
    for name, child in properties.items():
        yield from _problems(child, f"{path}/{name}", level + 1)
    for name, child in schema.get("$defs", {}).items():
        yield from _problems(child, f"{path}/$defs/{name}", level)
    for child in (schema.get("items"), *schema.get("anyOf", ())):
        yield from _problems(child, path, level)
