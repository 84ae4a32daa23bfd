"""Checks on the answer as JSON."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import orjson
from pydantic import Field

from ...schemas.base import Json
from ...schemas.case import Case
from ...schemas.errors import FieldError
from ...schemas.trial import Output, Score
from ..scorer import Check
from ..toolbox import Toolbox
from .values import Wanted, is_blank, listed, quoted, required, required_texts

_STEP = re.compile(r"""\[("[^"]*"|'[^']*')\]|([^.\[\]]+)""")
_FENCED = re.compile(r"```[A-Za-z]*\s(.*)```", re.DOTALL)
_DECIMAL = re.compile(r"-?[0-9]*(\.[0-9]+|(\.[0-9]+|[0-9])[eE][-+]?[0-9]+)")
_OBJECT_START = re.compile(r'\{\s*["}]')
_MOST_OBJECTS = 200  # each try may read the whole answer
ABSENT: Any = object()


class NotJson(Exception):
    pass


def parse_json(text: str, *, fenced: bool = False) -> Any:
    if fenced and (fence := _FENCED.fullmatch(text.strip())):
        text = fence[1]
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise NotJson(f"not JSON: {error}") from None


def same_json(left: Any, right: Any, *, typed_decimals: bool = False) -> bool:
    """Equality as JSON has it: 1 is 1.0, but neither is true.

    YAML files hand over a decimal such as 1.10 as text. With `typed_decimals`, one on the right is a number too.
    """
    same = partial(same_json, typed_decimals=typed_decimals)
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    if typed_decimals and type(left) in (int, float) and isinstance(right, str) and _DECIMAL.fullmatch(right):
        return repr(float(right)) != right and left == float(right)
    return isinstance(left, bool) == isinstance(right, bool) and left == right


def pick(data: Any, path: str) -> Any:
    """The value at a path such as `items.0.name`, `items[0].name` or `$["a.b"]`, or ABSENT."""
    if isinstance(data, dict) and path in data:
        return data[path]
    for quoted_step, plain_step in _STEP.findall(re.sub(r"^\$(?=[.\[]|$)", "", path)):
        step = plain_step or quoted_step[1:-1]
        if isinstance(data, dict) and step in data:
            data = data[step]
        elif (
            isinstance(data, list)
            and step.removeprefix("-").isdecimal()
            and -len(data) <= int(step) < len(data)
        ):
            data = data[int(step)]
        else:
            return ABSENT
    return data


def _broken_references(schema: Json) -> Iterator[str]:
    """The validator would meet them only once an answer has been paid for."""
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


class JsonCheck(Check):
    fenced: bool = False
    """Also accept JSON inside a Markdown code fence."""

    @abstractmethod
    def check_data(self, data: Any, expected: Any) -> Score: ...

    def check(self, output: Output, expected: Any) -> Score:
        try:
            return self.check_data(parse_json(output.text, fenced=self.fenced), expected)
        except NotJson as error:
            return Score.of(False, str(error))


class ValidJson(JsonCheck):
    """The whole answer is JSON, and follows the schema if there is one."""

    kind = "json"
    json_schema: Json | None = Field(default=None, alias="schema")

    @cached_property
    def validator(self) -> Any:
        from jsonschema import Draft202012Validator, SchemaError
        from jsonschema.validators import validator_for
        from referencing import Registry

        schema = self.json_schema or {}
        draft: Any = validator_for(schema, default=Draft202012Validator)
        try:
            draft.check_schema(schema)
        except SchemaError as error:
            raise FieldError(("schema", *error.path), f"is not valid JSON Schema: {error.message}") from None
        if schema and draft.VALIDATORS.keys().isdisjoint(schema):
            fix = "write it like {type: object, required: [name], properties: {name: {type: string}}}"
            raise FieldError(("schema",), f"has no JSON Schema keyword, so any JSON would pass; {fix}")
        if broken := next(_broken_references(schema), None):
            raise FieldError(("schema",), f"the $ref '{broken}' is not inside the schema; put it in $defs")
        return draft(schema, registry=Registry(), format_checker=draft.FORMAT_CHECKER)

    def set_up(self, toolbox: Toolbox) -> None:
        if self.json_schema is not None:
            _ = self.validator

    def check_data(self, data: Any, expected: None) -> Score:
        if self.json_schema is None:
            return Score.of(True, "valid JSON")
        if error := next(self.validator.iter_errors(data), None):
            return Score.of(False, f"at {error.json_path}: {error.message[:300]}")
        return Score.of(True, "follows the schema")


class ContainsJson(ValidJson):
    """A JSON object stands somewhere in the answer, and follows the schema if there is one."""

    kind = "contains_json"

    def check(self, output: Output, expected: None) -> Score:
        score, end = Score.of(False, "holds no JSON object"), 0
        for _ in range(_MOST_OBJECTS):
            if not (start := _OBJECT_START.search(output.text, end)):
                return score
            try:
                end = json.JSONDecoder().raw_decode(output.text, start.start())[1]
                score = self.check_data(parse_json(output.text[start.start() : end]), None)
            except (ValueError, RecursionError, NotJson):
                end = start.start() + 1
            if score.status == "pass":
                return score
        return Score(status="error", reason=f"gave up after {_MOST_OBJECTS} places that look like JSON")


class JsonField(JsonCheck):
    """One field of the answer has the value."""

    kind = "json_field"
    path: str = Field(min_length=1)
    value: Wanted = "{{ expected }}"

    def expectation(self, case: Case) -> Any:
        return required(self.value, case)

    def check_data(self, data: Any, expected: Any) -> Score:
        if (got := pick(data, self.path)) is ABSENT:
            return Score.of(False, f"has no field {self.path}")
        if isinstance(expected, str) and not isinstance(got, str):
            with suppress(NotJson):  # a spreadsheet holds 3 and true as text
                expected = parse_json(expected)
        reason = f"{self.path}: expected {quoted(expected)}, got {quoted(got)}"
        same = same_json(got, expected, typed_decimals=True)
        return Score.of(same, reason, detail={"extracted": got, "expected": expected})


class RequiredFields(JsonCheck):
    """The share of the named fields that are there and not empty."""

    kind = "required_fields"
    fields: Wanted
    min: float = Field(default=1, gt=0, le=1)

    def expectation(self, case: Case) -> list[str]:
        return required_texts(self.fields, case, "fields")

    def check_data(self, data: Any, expected: list[str]) -> Score:
        missing = [path for path in expected if (got := pick(data, path)) is ABSENT or is_blank(got)]
        share = (len(expected) - len(missing)) / len(expected)
        return Score.of(
            share >= self.min, f"lacks {listed(missing)}" if missing else "has every field", share
        )
