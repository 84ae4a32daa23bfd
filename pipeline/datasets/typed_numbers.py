"""Numbers that keep the text they were typed with."""

import math
from typing import Any

_TEXT_KEYS = ("value", "pattern", "name", "prompt", "system", "content", "tag", "tags", "version")
_DATA_KEYS = ("params", "schema", "body", "arguments", "result", "results", "when", "parameters")


class TypedNumber(str):
    """A decimal that a float would respell, such as `1.10` or `1e-3`. `float()` gives its value."""

    __slots__ = ()


def read_integer(text: str) -> int | str:
    """Text if it does not fit 64 bits or would be respelled."""
    if len(text) <= 20 and -(2**63) <= (number := int(text)) < 2**63 and str(number) == text:
        return number
    return text


def read_decimal(text: str) -> float | str:
    number = float(text)
    if repr(number) == text:
        return number
    return TypedNumber(text) if math.isfinite(number) else text


def as_settings(value: Any, key: str = "") -> Any:
    """Among settings `0.70` is a number, but `value: 1.10` is the text to look for."""
    if isinstance(value, TypedNumber):
        return str(value) if key in _TEXT_KEYS else float(value)
    if key in _DATA_KEYS:
        return with_floats(value)
    if isinstance(value, list):
        return [as_settings(item, key) for item in value]
    if isinstance(value, dict):
        # Targets and scorers have names of the user's choosing, which may be any of the keys above.
        named = key in ("targets", "scorers")
        return {name: as_settings(item, "" if named else name) for name, item in value.items()}
    return value


def with_floats(value: Any) -> Any:
    """A copy with a float for each TypedNumber, for places where a number is meant."""
    if isinstance(value, dict):
        return {key: with_floats(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_floats(item) for item in value]
    return float(value) if isinstance(value, TypedNumber) else value
