"""Reads, compares and walks JSON values."""

import re
from collections.abc import Iterator
from typing import Any

import orjson

from ...schemas.base import digest

_FENCED = re.compile(r"```[A-Za-z]*\s(.*)```", re.DOTALL)
_DECIMAL = re.compile(r"-?[0-9]*(\.[0-9]+|(\.[0-9]+|[0-9])[eE][-+]?[0-9]+)")


class NotJson(Exception):
    pass


def parse_json(text: str, *, fenced: bool = False) -> Any:
    if fenced and (fence := _FENCED.fullmatch(text.strip())):
        text = fence[1]
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise NotJson(f"not JSON: {error}") from None


def json_or_text(value: Any) -> Any:
    try:
        return orjson.loads(value) if isinstance(value, str) else value
    except orjson.JSONDecodeError:
        return value


def same_json(left: Any, right: Any, *, typed_decimals: bool = False) -> bool:
    """Equality as JSON has it: 1 is 1.0, but neither is true.

    YAML files hand over a decimal such as 1.10 as text. With `typed_decimals`, one on the right is a number too.
    """
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(
            same_json(left[key], right[key], typed_decimals=typed_decimals) for key in left
        )
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(
            same_json(*pair, typed_decimals=typed_decimals) for pair in zip(left, right, strict=True)
        )
    if typed_decimals and type(left) in (int, float) and isinstance(right, str) and _DECIMAL.fullmatch(right):
        return repr(float(right)) != right and left == float(right)
    return isinstance(left, bool) == isinstance(right, bool) and left == right


def json_key(value: Any) -> str:
    """The same for any order of keys, and for 2 and 2.0."""
    return digest(_whole(value))


def _whole(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _whole(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_whole(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**63 else value


def leaves(value: Any, path: str = "", *, keys: bool = False) -> Iterator[tuple[str, str | int | float]]:
    """Texts and numbers, each with its path, such as `items.0.name`."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if keys and isinstance(key, str):
                yield path, key
            yield from leaves(item, f"{path}.{key}" if path else str(key), keys=keys)
    elif value is not None and not isinstance(value, bool):
        yield path, value
