"""The calls that a case expects, in the forms that people write them."""

from collections import Counter
from typing import Any

from pydantic import AliasChoices, Field, model_validator

from ...schemas.base import Json, Model
from ...schemas.case import Case
from ...schemas.errors import FieldError, choices
from ...schemas.validation import at, validate
from .json_values import json_or_text
from .trace import shown_call
from .values import as_list, is_blank

_NOT_COMPARED = ("id", "type", "description", "reasoning")  # as OpenAI, LangChain and DeepEval write calls


class ExpectedCall(Model):
    name: str = Field(min_length=1)
    arguments: Json | None = Field(
        default=None,
        validation_alias=AliasChoices("arguments", "args", "kwargs", "input", "input_parameters"),
    )
    result: Any = Field(default=None, validation_alias=AliasChoices("result", "output"))

    @model_validator(mode="before")
    @classmethod
    def _from_other_forms(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return {"name": value.strip()} if isinstance(value, str) else value
        if isinstance(value.get("function"), dict):
            value = {key: item for key, item in value.items() if key != "function"} | value["function"]
        return {
            key: json_or_text(item) if key == "arguments" else item
            for key, item in value.items()
            if key not in _NOT_COMPARED
        }

    def __str__(self) -> str:
        return shown_call(self.name, self.arguments)


def read_calls(value: Any) -> list[ExpectedCall]:
    items = [] if is_blank(value) else as_list(value)
    if not items and json_or_text(value) != []:
        raise FieldError((), "is empty for this case; write [] if no call is expected")
    calls: list[ExpectedCall] = []
    for index, item in enumerate(items):
        with at(index):
            calls.append(validate(ExpectedCall, item))
    return calls


def add_arguments(calls: list[ExpectedCall], case: Case, *, all_used: bool) -> None:
    """`expected_args` holds, by tool name, the arguments of all its calls or a list with those of each."""
    by_tool = case.fields.get("expected_args") or {}
    counts = Counter(call.name for call in calls)
    with at("expected_args"):
        if not isinstance(by_tool, dict):
            raise FieldError((), 'should be written {"tool": {"argument": "value"}}')
        for name, given in by_tool.items():
            if name not in counts:
                if all_used:
                    raise FieldError((name,), f"is not an expected tool; {choices(name, counts)}")
                continue
            each = given if isinstance(given, list) else [given] * counts[name]
            if len(each) != counts[name] or not all(isinstance(arguments, dict) for arguments in each):
                raise FieldError(
                    (name,), f"should be an object, or a list of {counts[name]}: one for each call"
                )
            for call, arguments in zip((call for call in calls if call.name == name), each, strict=True):
                call.arguments = arguments | (call.arguments or {})
