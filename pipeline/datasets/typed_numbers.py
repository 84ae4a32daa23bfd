"""Numbers that keep the text they were typed with."""

import math
from typing import Any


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


def with_floats(value: Any) -> Any:
    """A copy with a float for each TypedNumber, for places where a number is meant."""
    if isinstance(value, dict):
        return {key: with_floats(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_floats(item) for item in value]
    return float(value) if isinstance(value, TypedNumber) else value
