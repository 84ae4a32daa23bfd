"""G-Eval: a score from 1 to 5, reached by steps that were written once and are then fixed."""

from typing import Any

from pydantic import Field, ValidationError

from ...schemas.base import Model
from ...schemas.case import Case
from ...schemas.errors import InputError
from ...schemas.messages import without_thinking
from ...schemas.reply import Reply
from ...schemas.trial import Output, Score
from ..calls.caller import Call, Caller, Unreadable
from ..providers.api import Request
from ..templates import Text, render
from ..toolbox import Toolbox
from .forms import mark_form
from .judged import Judged, shown_case, shown_output
from .question import Question


class GEval(Judged):
    kind = "geval"
    criterion: Text = Field(min_length=1)
    """What a good output is."""
    steps: list[Text] = Field(default_factory=list)
    """How to grade it. By default, those that `evalfleet steps` saved beside the suite."""
    pass_at: int = Field(default=4, ge=2, le=5)

    def set_up(self, toolbox: Toolbox) -> None:
        if not self.steps:
            raise InputError("has no steps for this criterion; run `evalfleet steps SUITE`, or list `steps`")
        super().set_up(toolbox)

    def expectation(self, case: Case) -> str:
        super().expectation(case)
        lines = [
            "Grade the output on this criterion, from 1 (not met at all) to 5 (fully met):",
            render(self.criterion, case.fields),
            "Work through these steps, then give the reason and the score:",
            *(f"{n}. {render(step, case.fields)}" for n, step in enumerate(self.steps, start=1)),
        ]
        return "\n".join(lines)

    def question(self, case: Case, output: Output) -> Question:
        material = shown_case(case) | shown_output(output)
        return Question(self.expectation(case), material, mark_form((1, 2, 3, 4, 5)), self._grade)

    def _grade(self, answer: Any) -> Score:
        return Score.of(
            answer.score >= self.pass_at, f"{answer.score} of 5: {answer.reason}", (answer.score - 1) / 4
        )


class _Steps(Model):
    steps: list[str]


_WRITING = """\
Write three to five short steps by which a grader decides how well an AI application's output meets the \
user's criterion. The grader sees the input, the output, and any context or expected answer. Each step is one \
concrete thing to check. Add no demand that the criterion does not make, and no scale. Write in the \
criterion's language. Reply with the JSON object alone."""


async def write_steps(name: str, criterion: str, toolbox: Toolbox, caller: Caller) -> list[str]:
    """Asks the strongest judge. May raise CallFailed or RunStopped."""
    tier, (judge, *_) = list(toolbox.suite.judges.tiers.items())[-1]
    model = toolbox.model(judge.model)
    messages = [{"role": "system", "content": _WRITING}, {"role": "user", "content": criterion}]
    body = model.api.body(Request(messages, judge.params, _Steps.model_json_schema()))
    return _read_steps(await caller.call(Call(model, body, tier, name, 0, _read_steps)))


def _read_steps(reply: Reply) -> list[str]:
    try:
        steps = _Steps.model_validate_json(without_thinking(reply.text)).steps
    except ValidationError:
        raise Unreadable("the judge's reply is not a JSON list of steps", reply) from None
    if not (steps := [step.strip() for step in steps if step.strip()]):
        raise Unreadable("the judge wrote no steps", reply)
    return steps
