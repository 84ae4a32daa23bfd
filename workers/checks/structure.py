"""Checks on the answer as JSON."""

import json
import re
from abc import abstractmethod
from contextlib import suppress
from functools import cached_property
from typing import Any

from pydantic import Field

from ...schemas.base import Json
from ...schemas.case import Case
from ...schemas.trial import Output, Score
from ...schemas.validation import at
from ..scorer import Check
from ..toolbox import Toolbox
from .json_schema import first_violation, validator_of
from .json_values import NotJson, parse_json, same_json
from .reasons import listed, quoted
from .values import Wanted, is_blank, required, required_texts

_STEP = re.compile(r"""\[("[^"]*"|'[^']*')\]|([^.\[\]]+)""")
_OBJECT_START = re.compile(r'\{\s*["}]')
_MOST_OBJECTS = 200  # each try may read the whole answer
ABSENT: Any = object()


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
        with at("schema"):
            return validator_of(self.json_schema or {})

    def set_up(self, toolbox: Toolbox) -> None:
        if self.json_schema is not None:
            _ = self.validator

    def check_data(self, data: Any, expected: None) -> Score:
        if self.json_schema is None:
            return Score.of(True, "valid JSON")
        problem = first_violation(self.validator, data)
        return Score.of(not problem, problem or "follows the schema")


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
