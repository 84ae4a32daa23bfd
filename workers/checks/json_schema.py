"""A JSON Schema from a suite, checked before any answer is paid for."""

from collections.abc import Iterator
from typing import Any

from ...schemas.base import Json
from ...schemas.errors import FieldError, InputError


def validator_of(schema: Json) -> Any:
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for
    from referencing import Registry

    draft: Any = validator_for(schema, default=Draft202012Validator)
    try:
        draft.check_schema(schema)
    except SchemaError as error:
        raise FieldError(tuple(error.path), f"is not valid JSON Schema: {error.message}") from None
    if schema and draft.VALIDATORS.keys().isdisjoint(schema):
        fix = "write it like {type: object, required: [name], properties: {name: {type: string}}}"
        raise InputError(f"has no JSON Schema keyword, so any JSON would pass; {fix}")
    if broken := next(_broken_references(schema), None):
        raise InputError(f"the $ref '{broken}' is not inside the schema; put it in $defs")
    return draft(schema, registry=Registry(), format_checker=draft.FORMAT_CHECKER)


def first_violation(validator: Any, data: Any) -> str | None:
    error = next(validator.iter_errors(data), None)
    return error and f"at {error.json_path}: {error.message:.300}"


def _broken_references(schema: Json) -> Iterator[str]:
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    root = Resource.from_contents(schema, DRAFT202012)
    waiting = [(root, Registry().resolver_with_root(root))]
    for part, resolver in waiting:
        waiting += [(inner, resolver.in_subresource(inner)) for inner in part.subresources()]
        if isinstance(part.contents, dict) and "$ref" in part.contents:
            try:
                resolver.lookup(part.contents["$ref"])
            except Unresolvable:
                yield part.contents["$ref"]
