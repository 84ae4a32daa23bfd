"""A scorer that asks a judge. A new one supplies a question, and gets the rest from here."""

from dataclasses import replace
from typing import Any

from pydantic import Field

from ...schemas.base import Json
from ...schemas.case import Case
from ...schemas.errors import InputError, choices
from ...schemas.trial import Output, Score
from ..scorer import Scorer, Subject
from ..templates import Text, render
from ..toolbox import Toolbox
from .cascade import Ask, Cascade, Hearing
from .question import Question

PROMPTS_VERSION = 1
"""Raise it when any judge's prompt changes, so that stored scores are not compared with new ones."""
EXPECTATIONS = ("expected", "expected_behavior", "expected_output_pattern")


class Judged(Scorer):
    """Of one question. A scorer that asks several overrides `score`, with `briefed` and `heard`."""

    instructions: Text = ""
    """Added to what the judge is told."""
    show: list[str] = Field(default_factory=list)
    """More fields of the case for the judge to see."""
    _cascade: Cascade

    def question(self, case: Case, output: Output) -> Question | Score:
        """A score in place of a question means that there is nothing to ask."""
        raise NotImplementedError

    @property
    def asks_a_judge(self) -> bool:
        return self.waits

    def set_up(self, toolbox: Toolbox) -> None:
        self._cascade = Cascade(toolbox)

    def instrument(self) -> object:
        return [super().instrument(), self._cascade.instrument(), PROMPTS_VERSION]

    def expectation(self, case: Case) -> Any:
        if case.input is None and not self.show:
            raise InputError("the judge would not see the question; map a column to `input`, or set `show`")
        if missing := [name for name in self.show if name not in case.fields]:
            raise InputError(
                f"`show` names '{missing[0]}', which this case lacks; {choices(missing[0], case.fields)}"
            )
        render(self.instructions, case.fields)

    async def score(self, subject: Subject) -> Score:
        question = self.question(subject.case, subject.output)
        if isinstance(question, Score):
            return self.oriented(question)
        briefed = self.briefed(question, subject.case)
        return await self.heard(lambda ask: ask(briefed), subject)

    def briefed(self, question: Question, case: Case) -> Question:
        """With the suite's own instructions, and the fields that it shows."""
        if not (self.instructions or self.show):
            return question
        return replace(
            question,
            task=f"{question.task}\n\n{render(self.instructions, case.fields)}".rstrip(),
            material={name: case.fields[name] for name in self.show} | question.material,
        )

    async def heard(self, hearing: Hearing, subject: Subject) -> Score:
        async def oriented(ask: Ask) -> Score:
            return self.oriented(await hearing(ask))

        return await self._cascade.decide(oriented, subject)


def shown_case(case: Case) -> dict[str, object]:
    """The sections that show what was asked, and what a good answer would be."""
    return {name: case.fields.get(name) for name in ("input", "context", *EXPECTATIONS)}


def shown_output(output: Output) -> dict[str, object]:
    """The sections that show an answer, with nothing that tells which model gave it."""
    steps = [_anonymous(message) for message in output.messages or ()]
    cut_off = "The output was cut off by a length limit." if output.finish == "length" else None
    more_than_text = len(steps) > 1 or any("tool_calls" in step for step in steps)
    return {"steps_taken": steps if more_than_text else None, "note": cut_off, "output": output.text}


def _anonymous(message: Json) -> Json:
    step = {"role": message["role"], "content": message.get("content")}
    if calls := message.get("tool_calls"):
        step["tool_calls"] = [call.get("function", call) for call in calls]
    return step
