"""A tool that a suite offers to a model."""

import asyncio
from collections.abc import Callable
from functools import cached_property, partial
from inspect import getdoc
from typing import Annotated, Any, Self

from pydantic import Field, PositiveFloat, StringConstraints, model_validator

from ...schemas.base import Json, Model
from ...schemas.errors import CallFailed, FieldError, InputError
from ...schemas.validation import at
from ..checks.json_schema import first_violation, validator_of
from ..checks.json_values import json_key
from ..templates import Value, fields_used, fill
from ..toolbox import Toolbox
from ..user_code import Reference
from ..user_threads import run_function
from .decorator import DONE, PLUMBING, Marked, mark_of
from .session import ToolFailed
from .signatures import parameter_schema, with_types

ToolName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


class Fixture(Model):
    when: Json = Field(default_factory=dict)
    """Arguments that the call must have. It may have others."""
    result: Value = None
    error: str | None = None

    def matches(self, arguments: Json) -> bool:
        shared = {name: arguments[name] for name in self.when.keys() & arguments.keys()}
        return json_key(shared) == json_key(self.when)


class Tool(Model):
    description: str | None = None
    """By default the function's docstring."""
    parameters: Json | None = None
    """A JSON Schema. By default it follows from the function's annotations."""
    strict: bool | None = None
    function: Reference | None = None
    result: Value = None
    """The answer to any call. Its templates can use the case's fields and `arguments`."""
    results: list[Fixture] = Field(default_factory=list)
    """Answers by arguments. The first that matches wins, and `result` answers the rest."""
    writes: bool = False
    """It changes something, so its function never runs."""
    timeout_s: PositiveFloat = 60
    _mark: Marked | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.function and self._has_fixtures and not self.writes:
            raise ValueError("give either a function or results, not both")
        return self

    @classmethod
    def of(cls, mark: Marked) -> Self:
        tool = cls()
        tool._mark = mark
        return tool

    def set_up(self, name: str, toolbox: Toolbox) -> None:
        if self.function:
            with at("function"):
                function, _ = toolbox.code.function(self.function)
            self._mark = mark_of(function) or Marked(name, function, False, DONE, PLUMBING)
        if self.schema_of_arguments.get("type") != "object":
            fix = "write it like {type: object, properties: {city: {type: string}}, required: [city]}"
            raise FieldError(("parameters",), f"should be the JSON Schema of an object; {fix}")
        with at("parameters"):
            _ = self._validator

    @property
    def implementation(self) -> Callable[..., Any] | None:
        return self._mark and self._mark.function

    @property
    def stands_in(self) -> bool:
        """Whether the suite gives its answers, so that nothing is run or recorded."""
        return self.writes or self._has_fixtures or bool(self._mark and self._mark.writes)

    @property
    def _has_fixtures(self) -> bool:
        return bool(self.results) or "result" in self.model_fields_set

    @cached_property
    def schema_of_arguments(self) -> Json:
        if self.parameters is None and self._mark:
            return parameter_schema(self._mark.function, self._mark.ignore)
        return self.parameters or {"type": "object", "properties": {}}

    @cached_property
    def _validator(self) -> Any:
        return validator_of(self.schema_of_arguments)

    @cached_property
    def _by_case_alone(self) -> list[Any]:
        results = [self.result, *(fixture.result for fixture in self.results)]
        return [result for result in results if "arguments" not in fields_used(result)]

    def definition(self, name: str) -> Json:
        description = self.description or (self._mark and getdoc(self._mark.function))
        parts = {"description": description, "parameters": self.schema_of_arguments, "strict": self.strict}
        return {"name": name} | {key: value for key, value in parts.items() if value is not None}

    def rehearse(self, fields: Json) -> None:
        fill(self._by_case_alone, fields)

    def misfit(self, arguments: Any) -> str | None:
        """Why these arguments are not this tool's."""
        return first_violation(self._validator, arguments)

    def stand_in(self, arguments: Json, fields: Json) -> Any:
        """Raises ToolFailed for the model to see, or CallFailed if the suite has no answer."""
        fixture = next((fixture for fixture in self.results if fixture.matches(arguments)), None)
        if fixture and fixture.error is not None:
            raise ToolFailed(fixture.error)
        if fixture is None and "result" not in self.model_fields_set:
            if self.results:
                raise CallFailed("none of its results matches; add one, or a `result` for all other calls")
            return self._mark.stand_in(arguments) if self._mark else DONE
        try:
            return fill((fixture or self).result, fields | {"arguments": arguments})
        except InputError as error:
            raise CallFailed(str(error)) from None

    async def run(self, arguments: Json) -> Any:
        """For real. Raises whatever the function does, or CallFailed."""
        if (function := self.implementation) is None:
            raise CallFailed("there is no recording of this call, and no function to record")
        typed = with_types(function, arguments)
        deadline = asyncio.timeout(self.timeout_s)
        try:
            async with deadline:
                return await run_function(partial(function, **typed))
        except TimeoutError:
            if deadline.expired():
                raise CallFailed(f"it took over {self.timeout_s:g} s") from None
            raise
