"""The calls that were made against the calls that were expected."""

from functools import cached_property
from typing import Any, Literal, TypeVar

from pydantic import Field, field_validator

from ...schemas.case import Case
from ...schemas.errors import FieldError
from ...schemas.trial import Score
from ...schemas.validation import at
from ..templates import Value, fill
from ..toolbox import Toolbox
from .arguments import Strictness
from .declared_tools import declared_tools, writes
from .expected_calls import ExpectedCall, add_arguments, read_calls
from .matching import Pairs, any_order, as_they_come, in_order, is_unbroken, unbroken
from .reasons import in_brief
from .tool_rules import Names, ToolCheck
from .trace import MadeCall, is_named

Named = TypeVar("Named", ExpectedCall, MadeCall)


class ToolCalls(ToolCheck, Strictness):
    """Each expected call is matched by a call of its own, and no other call is made."""

    kind = "tool_calls"
    needs_reference = True
    value: Value = "{{ expected_tools }}"
    """Names, or `{name, arguments, result}`. An empty list expects no call."""
    order: Literal["any", "in_order", "exact"] = "any"
    """Allowed extra calls may come between those `in_order`, but not between `exact` ones."""
    allow_extra: bool | Names = False
    """For all tools, or for these."""
    only: Names = Field(default_factory=list)
    """Look at these tools alone, on both sides."""
    only_writes: bool = False
    """Look only at the tools that a target marks as writing, and at those in `only`."""
    ignore: Names = Field(default_factory=list)
    ignore_failed: bool = False
    per_tool: dict[str, Strictness] = Field(default_factory=dict)
    """What differs for a tool. A single word is its `arguments`."""
    _only: list[str]

    @field_validator("per_tool", mode="before")
    @classmethod
    def _from_words(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {name: {"arguments": rule} if isinstance(rule, str) else rule for name, rule in value.items()}

    def watched(self) -> dict[str, list[str]]:
        return {"only": self.only, "per_tool": list(self.per_tool)}

    def set_up(self, toolbox: Toolbox) -> None:
        super().set_up(toolbox)
        declared = declared_tools(toolbox) if self.only_writes else []
        writing = {name for tools in declared for name, tool in tools.items() if writes(tool)}
        if self.only_writes and not writing:
            raise FieldError(("only_writes",), "no target has a tool marked as writing; list them in `only`")
        self._only = sorted({*self.only, *writing})

    def instrument(self) -> object:
        # A tool's own setting counts even where it is the default, since it overrides the scorer's.
        return [
            super().instrument(),
            self._only,
            {name: sorted(rule.model_fields_set) for name, rule in self.per_tool.items()},
        ]

    def expectation(self, case: Case) -> list[ExpectedCall]:
        with at("value"):
            calls = read_calls(fill(self.value, case.fields))
        add_arguments(calls, case, all_used="value" not in self.model_fields_set)
        return self._looked_at(calls)

    def check_calls(self, calls: list[MadeCall], expected: list[ExpectedCall]) -> Score:
        calls = [call for call in self._looked_at(calls) if not (self.ignore_failed and call.failed)]
        pairs = self._pairs(calls, expected)
        taken = set(pairs.values())
        left = [call for n, call in enumerate(calls) if n not in taken]
        refused = [call for call in left if not self._is_allowed(call)]
        problems = self._problems(expected, pairs, left)
        if self.order == "exact" and not problems and not is_unbroken(pairs):
            problems = ["other calls come between the expected ones"]
        matched = len(pairs)
        detail = {
            "precision": matched / len(calls) if calls else None,
            "recall": matched / len(expected) if expected else None,
            "missing": [str(wanted) for n, wanted in enumerate(expected) if n not in pairs],
            "extra": list(map(str, left)),
        }
        if not expected and not problems:
            return Score.of(True, "no call was expected", detail=detail)
        counts = f"recall {matched}/{len(expected)}, precision {matched}/{len(calls)}"
        f1 = 2 * matched / (len(expected) + matched + len(refused))
        reason = f"{in_brief(problems)} ({counts})" if problems else counts
        return Score.of(not problems, reason, f1 if f1 < 1 else None, detail)

    def _pairs(self, calls: list[MadeCall], expected: list[ExpectedCall]) -> Pairs:
        def suits(wanted: int, made: int) -> bool:
            return calls[made].name == expected[wanted].name and not self._differs(
                expected[wanted], calls[made]
            )

        pairs = as_they_come(suits, len(expected), len(calls))
        if len(pairs) == len(expected) and (self.order != "exact" or is_unbroken(pairs)):
            return pairs
        fits = [
            [made for made in range(len(calls)) if suits(wanted, made)] for wanted in range(len(expected))
        ]
        together = unbroken(fits) if self.order == "exact" else {}
        return together or (any_order(fits) if self.order == "any" else in_order(fits))

    def _problems(self, expected: list[ExpectedCall], pairs: Pairs, left: list[MadeCall]) -> list[str]:
        """A missed call is shown beside the leftover call of its tool, if there is one."""
        left, problems = list(left), []
        for wanted in (wanted for n, wanted in enumerate(expected) if n not in pairs):
            near = {call: self._differs(wanted, call) for call in left if call.name == wanted.name}
            if not near:
                problems.append(f"missing {wanted}")
                continue
            call = min(near, key=lambda call: near[call] is not None)
            left.remove(call)
            problems.append(f"{wanted.name}: {near[call]}" if near[call] else f"{call} is out of order")
        return problems + [f"extra {call}" for call in left if not self._is_allowed(call)]

    def _looked_at(self, calls: list[Named]) -> list[Named]:
        only = self._only or ["*"]
        names = {call.name for call in calls}
        names = {name for name in names if is_named(name, only) and not is_named(name, self.ignore)}
        return [call for call in calls if call.name in names]

    def _is_allowed(self, call: MadeCall) -> bool:
        return (
            self.allow_extra if isinstance(self.allow_extra, bool) else is_named(call.name, self.allow_extra)
        )

    def _differs(self, wanted: ExpectedCall, call: MadeCall) -> str | None:
        rule = next((rule for name, rule in self._rules.items() if is_named(call.name, [name])), self)
        problem = (
            None if wanted.arguments is None else rule.arguments_differ(wanted.arguments, call.arguments)
        )
        return problem or (None if wanted.result is None else rule.result_differs(wanted.result, call.result))

    @cached_property
    def _rules(self) -> dict[str, Strictness]:
        common = {name: getattr(self, name) for name in Strictness.model_fields}
        return {
            name: Strictness(**common | rule.model_dump(exclude_unset=True))
            for name, rule in self.per_tool.items()
        }
