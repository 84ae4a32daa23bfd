"""What a Python function's annotations say about it as a tool."""

import inspect
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any, get_type_hints

import orjson
from pydantic import ConfigDict, Field, PydanticUserError, TypeAdapter, create_model

from ...schemas.base import Json


def parameter_schema(function: Callable[..., Any], ignore: Collection[str] = ()) -> Json:
    fields: Json = {}
    extra = "forbid"
    for number, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        if parameter.kind is parameter.VAR_KEYWORD:
            extra = "allow"
        elif name not in ignore and parameter.kind is not parameter.VAR_POSITIONAL:
            default = ... if parameter.default is parameter.empty else parameter.default
            # Under an alias, since a parameter may be called `json` or `schema`.
            fields[f"p{number}"] = (_type(function, name), Field(default, alias=name))
    schema = create_model("Arguments", __config__=ConfigDict(extra=extra), **fields).model_json_schema()
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
    return schema


def rebuilt(function: Callable[..., Any], value: Any, name: str = "return") -> Any:
    """JSON as the type that the function declares for its result or a parameter. Raises ValueError."""
    return _adapter(function, name).validate_json(orjson.dumps(value))


def with_types(function: Callable[..., Any], arguments: Json) -> Json:
    return {name: rebuilt(function, value, name) for name, value in arguments.items()}


def needs_more_than(function: Callable[..., Any], arguments: Json) -> bool:
    try:
        inspect.signature(function).bind(**arguments)
    except TypeError:
        return True
    return False


@lru_cache(maxsize=1024)
def _adapter(function: Callable[..., Any], name: str) -> TypeAdapter[Any]:
    return TypeAdapter(_type(function, name))


def _type(function: Callable[..., Any], name: str) -> Any:
    """Any, where there is no annotation or none that JSON can stand for."""
    try:
        annotation = get_type_hints(function, include_extras=True).get(name, Any)
        TypeAdapter(annotation).json_schema()
    except (NameError, TypeError, PydanticUserError):
        return Any
    return annotation
