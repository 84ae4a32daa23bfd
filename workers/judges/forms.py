"""The forms of replies that give marks."""

from functools import lru_cache
from typing import Any, Literal

from pydantic import Field, create_model, field_validator

from ...schemas.base import Model

Mark = int | str


def _not_a_bool(value: Any) -> Any:
    if isinstance(value, bool):  # which Python would take for 0 or 1
        raise ValueError("should be a score on the scale")
    return value


@lru_cache(maxsize=256)
def mark_form(marks: tuple[Mark, ...], field: str = "score") -> type[Model]:
    """A reason, and then one of the marks."""
    score: Any = Literal[marks]  # an enum, since providers do not enforce numeric bounds
    validators: Any = {"_strict": field_validator(field, mode="before")(_not_a_bool)}
    fields: Any = {"reason": (str, ...), field: (score, ...)}
    return create_model("Mark", __base__=Model, __validators__=validators, **fields)


@lru_cache(maxsize=256)
def criteria_form(keys: tuple[str, ...], marks: tuple[Mark, ...], field: str = "score") -> type[Model]:
    mark = mark_form(marks, field)
    fields: Any = {f"field_{n}": (mark, Field(alias=key)) for n, key in enumerate(keys)}
    return create_model(
        "Form", __base__=Model, criteria=(create_model("Marks", __base__=Model, **fields), ...)
    )
