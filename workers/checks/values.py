"""Comparison values, which come from templates."""

from contextlib import suppress
from typing import Any

import orjson

from ...schemas.base import as_text
from ...schemas.case import Case
from ...schemas.errors import FieldError, InputError
from ..templates import Escape, fill


def required(template: Any, case: Case, field: str = "value", escape: Escape = str) -> Any:
    """An empty value would let a check pass on anything, so it is a mistake in the input."""
    try:
        value = fill(template, case.fields, escape)
    except InputError as error:
        raise FieldError((field,), str(error)) from None
    if is_blank(value):
        raise FieldError((field,), "is empty for this case; fill it in, or limit the scorer with `tags`")
    return value


def required_texts(template: Any, case: Case, field: str = "value") -> list[str]:
    """One text or several. A list that a spreadsheet cell holds as JSON is a list."""
    value = required(template, case, field)
    if isinstance(value, str) and value.startswith("[") and value != template:
        with suppress(ValueError):
            value = orjson.loads(value)
    items = value if isinstance(value, list) else [value]
    if not items or any(map(is_blank, items)):
        raise FieldError((field,), "has an empty item for this case; fill it in or remove it")
    return [as_text(item) for item in items]


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, list | dict) and not value)


def quoted(value: Any, width: int = 80) -> str:
    text = as_text(value)
    shown = text if len(text) <= width else text[: width - 1] + "…"
    return f'"{shown}"' if isinstance(value, str) else shown


def listed(values: list[str], most: int = 5) -> str:
    more = f" and {len(values) - most} more" if len(values) > most else ""
    return ", ".join(map(quoted, values[:most])) + more
