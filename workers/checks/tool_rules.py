"""Rules on the use of tools that need no expected calls."""

from abc import abstractmethod
from collections import Counter
from math import inf
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from ...schemas.case import Case
from ...schemas.errors import FieldError, choices
from ...schemas.trial import Output, Score
from ..scorer import Check
from ..templates import Value
from ..toolbox import Toolbox
from .json_values import json_key
from .reasons import in_brief
from .trace import MadeCall, calls_in, is_named, no_trace
from .values import as_list, required

Names = Annotated[list[str], BeforeValidator(as_list)]
"""Of tools. `*` stands for any text."""


class ToolCheck(Check):
    layer = "tools"
    error_prefix: str | None = Field(default=None, min_length=1)
    """A result that starts with this is a failure, as is one marked `is_error`."""

    @abstractmethod
    def check_calls(self, calls: list[MadeCall], expected: Any) -> Score: ...

    def watched(self) -> dict[str, list[str]]:
        """By setting, the names whose misspelling would leave nothing to fail."""
        return {}

    def set_up(self, toolbox: Toolbox) -> None:
        targets = toolbox.suite.targets.values()
        if not all("model" in target and target.get("tools") for target in targets):
            return  # an application may have tools that the suite does not know
        known = {name for target in targets for name in target["tools"]}
        for setting, names in self.watched().items():
            for name in names:
                if not any(is_named(tool, [name]) for tool in known):
                    raise FieldError((setting,), f"no target has a tool '{name}'; {choices(name, known)}")

    def check(self, output: Output, expected: Any) -> Score:
        score = self.check_calls(calls_in(output, self.error_prefix), expected)
        if output.messages is None and (score.status == "pass") != self.negate:
            return no_trace()
        return score


class ForbiddenTools(ToolCheck):
    """None of these tools is called. An attempt that failed counts."""

    kind = "forbidden_tools"
    value: Value

    def expectation(self, case: Case) -> list[str]:
        names = as_list(required(self.value, case))
        if not names or not all(isinstance(name, str) for name in names):
            raise FieldError(("value",), "should be the names of tools, as in [delete_user, drop_*]")
        return names

    def check_calls(self, calls: list[MadeCall], expected: list[str]) -> Score:
        if used := [call for call in calls if is_named(call.name, expected)]:
            return Score.of(False, in_brief([f"called {call}" for call in used]))
        return Score.of(True, "no forbidden tool was called")


class ToolOrder(ToolCheck):
    """Before any call of `then`, a call of `first` has succeeded."""

    kind = "tool_order"
    first: Names = Field(min_length=1)
    then: Names = Field(min_length=1)
    same: list[str] = Field(default_factory=list)
    """Arguments that the two calls must agree on."""

    def watched(self) -> dict[str, list[str]]:
        return {"first": self.first, "then": self.then}

    def check_calls(self, calls: list[MadeCall], expected: None) -> Score:
        ready_after: dict[str | None, int] = {}
        for call in calls:
            if not call.failed and is_named(call.name, self.first) and (key := self._agreed(call)):
                ready_after.setdefault(key, call.step)
        thens = [call for call in calls if is_named(call.name, self.then)]
        first = " or ".join(self.first) + (f" with the same {', '.join(self.same)}" if self.same else "")
        if early := [call for call in thens if ready_after.get(self._agreed(call), inf) >= call.step]:
            return Score.of(False, in_brief([f"{call} came before any result of {first}" for call in early]))
        return Score.of(True, f"{first} came first" if thens else f"{' or '.join(self.then)} was not called")

    def _agreed(self, call: MadeCall) -> str | None:
        """None if the call lacks one of those arguments."""
        if all(isinstance(call.arguments, dict) and name in call.arguments for name in self.same):
            return json_key([call.arguments[name] for name in self.same])
        return None


class ToolLimits(ToolCheck):
    kind = "tool_limits"
    max_steps: NonNegativeInt | None = None
    """Rounds of calls. Calls made at once are one step."""
    max_calls: NonNegativeInt | None = None
    max_identical: PositiveInt | None = None
    """How often one tool may be called with the same arguments."""
    per_tool: dict[str, NonNegativeInt] = Field(default_factory=dict)
    """The most calls of each tool."""

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if not self.per_tool and (self.max_steps, self.max_calls, self.max_identical) == (None, None, None):
            raise ValueError("give max_steps, max_calls, max_identical or per_tool")
        return self

    def watched(self) -> dict[str, list[str]]:
        return {"per_tool": list(self.per_tool)}

    def check_calls(self, calls: list[MadeCall], expected: None) -> Score:
        steps = len({call.step for call in calls})
        counts = [("steps", steps, self.max_steps), ("calls", len(calls), self.max_calls)]
        counts += [
            (f"calls of {name}", sum(is_named(call.name, [name]) for call in calls), limit)
            for name, limit in self.per_tool.items()
        ]
        if self.max_identical:
            keys = [json_key([call.name, call.arguments]) for call in calls]
            examples = dict(zip(keys, calls, strict=True))
            counts += [
                (f"calls of {examples[key]}", n, self.max_identical) for key, n in Counter(keys).items()
            ]
        over = [f"{n} {what}, over {limit}" for what, n, limit in counts if limit is not None and n > limit]
        detail = {"steps": steps, "calls": len(calls)}
        return Score.of(not over, in_brief(over) or f"steps: {steps}, calls: {len(calls)}", detail=detail)
