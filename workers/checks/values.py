"""Comparison values, which come from templates."""

from functools import cache
from typing import Annotated, Any

from pydantic import AfterValidator

from ...schemas.base import as_text
from ...schemas.case import Case
from ...schemas.errors import FieldError, InputError
from ..templates import Escape, Value, fill, is_template
from .json_values import json_or_text

_EMPTY = "is empty for this case; fill it in, or limit the scorer with `tags`"


def _not_empty(value: Any) -> Any:
    if any(item in (None, "", [], {}) for item in (value, *(value if isinstance(value, list) else ()))):
        raise ValueError("is empty or has an empty item; fill it in")
    return value


Wanted = Annotated[Value, AfterValidator(_not_empty)]


@cache
def _refusing_blanks(escape: Escape) -> Escape:
    """With an empty field, `Total: {{ expected }}` would pass on any total."""

    def checked(text: str) -> str:
        if is_blank(text):
            raise InputError(f"a field in it {_EMPTY}")
        return escape(text)

    return checked


def required(template: Any, case: Case, field: str = "value", escape: Escape = str) -> Any:
    """An empty value would let a check pass on anything, so it is a mistake in the input."""
    try:
        value = fill(template, case.fields, _refusing_blanks(escape))
    except InputError as error:
        raise FieldError((field,), str(error)) from None
    if is_blank(value) and not _is_typed_out(value, template):
        raise FieldError((field,), _EMPTY)
    return value


def required_texts(template: Any, case: Case, field: str = "value") -> list[str]:
    """One text or several. A cell that holds a JSON list of texts is a list; a citation like [1] is not."""
    value = required(template, case, field)
    if isinstance(value, str):
        cell = json_or_text(value) if value.lstrip().startswith("[") and value != template else None
        if not (isinstance(cell, list) and (not cell or any(isinstance(item, str) for item in cell))):
            return [value]
        value = cell
    items = value if isinstance(value, list) else [value]
    if not items or any(is_blank(item) and not _is_typed_out(item, template) for item in items):
        raise FieldError((field,), "has an empty item for this case; fill it in or remove it")
    return [as_text(item) for item in items]


def _is_typed_out(value: Any, template: Any) -> bool:
    """White space that the suite itself asks for, such as a line break, is meant."""
    return bool(value) and not is_template(template)


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, list | dict) and not value)


def as_list(value: Any) -> list[Any]:
    """A list, one item, or what a spreadsheet's cell makes of a list: JSON, or text with commas."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        value = json_or_text(value)
        if isinstance(value, str):
            raise InputError('is not valid JSON; write ["a", "b"] or a, b')
    if isinstance(value, str):
        return [item for part in value.replace("\n", ",").split(",") if (item := part.strip())]
    return value if isinstance(value, list) else [value]
