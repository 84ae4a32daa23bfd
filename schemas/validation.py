"""Turns Pydantic's errors into one that names the field and the fix."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from .errors import FieldError, InputError, Location, choices

M = TypeVar("M", bound=BaseModel)


@contextmanager
def at(*location: str | int) -> Iterator[None]:
    """Place any mistake found inside under `location`."""
    try:
        yield
    except FieldError as error:
        raise FieldError((*location, *error.location), error.problem) from None
    except InputError as error:
        raise FieldError(location, str(error)) from None


def validate(model: type[M], data: Any) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        # A misspelled key also makes the real one missing; the misspelling is the cause.
        error = max(failure.errors(), key=lambda error: error["type"] == "extra_forbidden")
        location = _existing_part(error["loc"], data, keep_last=error["type"] == "missing")
        match error["type"]:
            case "extra_forbidden":
                problem = f"unknown key; {choices(str(location[-1]), _keys_beside(model, location))}"
            case "missing":
                problem = "this key is required; add it"
            case "model_type" | "dict_type":
                problem = "should be a mapping of keys to values"
            case "list_type":
                problem = "should be a list; write it in brackets, as in [a, b]"
            case "string_type" if isinstance(error["input"], int | float):
                problem = "should be text; put it in quotes"
            case "string_type":
                problem = "should be text"
            case "too_short" | "string_too_short" if not error["input"]:
                problem = "is empty; fill it in"
            case "less_than_equal" if error.get("ctx") == {"le": 1}:
                problem = "should be at most 1; write 95% as 0.95"
            case "float_parsing" | "decimal_parsing" | "float_type":
                problem = "should be a plain number, such as 0.95, with no unit or % sign"
            case _:
                problem = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
        raise FieldError(location, problem) from None


def _existing_part(steps: Location, data: Any, *, keep_last: bool) -> Location:
    """Pydantic's locations also name the branches of unions, which no user wrote."""
    kept: list[str | int] = []
    for step in steps:
        if (isinstance(data, dict) and step in data) or (isinstance(data, list) and step in range(len(data))):
            kept.append(step)
            data = data[step]  # pyright: ignore[reportArgumentType, reportCallIssue]
    return (*kept, steps[-1]) if keep_last else tuple(kept)


def _keys_beside(model: type[BaseModel], location: Location) -> list[str]:
    for step in location[:-1]:
        if field := model.model_fields.get(str(step)):
            model = next(_models_in(field.annotation), model)
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if not get_args(annotation) and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
