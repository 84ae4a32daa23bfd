"""Judges an agent's calls one by one, with no expected calls to go by."""

from typing import Any, ClassVar

from pydantic import Field

from ...schemas.base import Json, Model
from ...schemas.case import Case
from ...schemas.errors import FieldError
from ...schemas.trial import Output, Score
from ..checks.declared_tools import declared_tools
from ..checks.trace import MadeCall
from ..checks.values import is_blank, required
from ..templates import Value
from ..toolbox import Toolbox
from .question import Question
from .shares import Numbered, YesNo, in_turn, one_for_each, skipped
from .steps import OnTrace


class Calls(Model):
    calls: list[Numbered]


class OnCalls(OnTrace):
    layer = "tools"
    task: ClassVar[str]
    merit: ClassVar[str]
    """What is said of the calls that get a yes."""
    tools: Value = None
    """The tools that the agent had, in any form. By default a case's `available_tools`, or the targets'."""
    _declared: list[Json] | None

    def set_up(self, toolbox: Toolbox) -> None:
        super().set_up(toolbox)
        declared = declared_tools(toolbox) if self.tools is None else []
        offers = [[tools[name].definition(name) for name in sorted(tools)] for tools in declared]
        # All targets are measured with one instrument, so tools on which they differ say nothing.
        self._declared = offers[0] if offers and all(offer == offers[0] for offer in offers) else None

    def instrument(self) -> object:
        return [super().instrument(), self._declared]

    def expectation(self, case: Case) -> Any:
        super().expectation(case)
        if self.tools is not None:
            return required(self.tools, case, "tools")
        own = case.fields.get("available_tools")
        return self._declared if is_blank(own) else own

    def about(self, calls: list[MadeCall], steps: list[Json], case: Case, output: Output) -> Question | Score:
        if not calls:
            return skipped("no tool was called")
        task = f"{self.task}\n{one_for_each('calls', len(calls))}"
        return Question(task, self.material(steps, case), Calls, lambda answer: self.tally(answer, calls, []))

    def material(self, steps: list[Json], case: Case) -> dict[str, object]:
        return {"input": case.input, "available_tools": self.expectation(case), "steps": steps or "(none)"}

    def tally(self, answer: Calls, calls: list[MadeCall], omissions: list[str]) -> Score:
        verdicts = zip(calls, in_turn(answer.calls, len(calls)), strict=True)
        faults = [f"{call} ({verdict.reason})" for call, verdict in verdicts if verdict.verdict == "no"]
        good = len(calls) - len(faults)
        summary = f"{good} of {len(calls)} calls {self.merit}"
        return self.graded(good / (len(calls) + len(omissions)), summary, omissions + faults, answer)


class ArgumentCorrectness(OnCalls):
    """The share of calls whose arguments follow from what the agent knew."""

    kind = "argument_correctness"
    merit = "had the right arguments"
    task = (
        "Say of each call in the steps whether its arguments are right: each value comes from the input or an "
        "earlier step or follows from them, refers to the thing that the user meant, and fits the tool, and none "
        "that is needed is left out. Do not judge the choice of tool, or whether the call was needed."
    )


class StepEfficiency(OnCalls):
    """The share of calls that were needed."""

    kind = "step_efficiency"
    merit = "were needed"
    task = (
        "Say of each call in the steps whether it was needed, given what the agent knew by then. One that fetches "
        "what was already known, repeats a call for no reason or does not serve the input was not. A sensible "
        "retry after an error was. Do not judge the arguments, or whether the task was completed."
    )
    min: float = Field(default=0.75, gt=0, le=1)


class Choices(Calls):
    reason: str
    used_every_needed_tool: YesNo


class ToolChoice(OnCalls):
    """The share of calls that went to the best tool. A needed tool left unused counts as one that did not."""

    kind = "tool_choice"
    merit = "went to the right tool"
    task = (
        "Say of each call in the steps whether it went to the best of the available tools for its purpose. Then "
        "give a reason, and say whether the agent used every available tool that the input called for. "
        "Do not judge the arguments, or repeats."
    )

    def expectation(self, case: Case) -> Any:
        if (tools := super().expectation(case)) is None:
            fix = "list them here or in the case's `available_tools`, or declare the same `tools` on the targets"
            raise FieldError(("tools",), f"the judge must know which tools the agent had; {fix}")
        return tools

    def about(self, calls: list[MadeCall], steps: list[Json], case: Case, output: Output) -> Question:
        count = one_for_each("calls", len(calls)) if calls else "No call was made, so give an empty list."
        return Question(
            f"{self.task}\n{count}", self.material(steps, case), Choices, lambda a: self._grade(a, calls)
        )

    def _grade(self, answer: Choices, calls: list[MadeCall]) -> Score:
        omissions = [answer.reason] if answer.used_every_needed_tool == "no" else []
        if calls:
            return self.tally(answer, calls, omissions)
        return (
            Score.of(False, f"no tool was called: {answer.reason}")
            if omissions
            else skipped("no tool was needed")
        )
