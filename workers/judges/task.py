"""Judges whether an agent did its task, and how it planned."""

from abc import abstractmethod
from statistics import fmean
from typing import Any, Literal

from pydantic import Field

from ...schemas.base import Json, Model
from ...schemas.case import Case
from ...schemas.trial import Output, Score
from ..checks.trace import MadeCall
from .judged import shown_case
from .question import Question
from .shares import CREDIT, Degree, YesNo, skipped
from .steps import OnTrace

_COMPLETION = """\
List what the user finally wanted from the agent, as separate requirements. Any expected section says what \
should have happened. Give each a reason and a verdict:
- done_by_tool: it takes an action or a look-up, and a call's result in the steps shows that it succeeded, \
for the right thing.
- done_in_reply: it takes only words, and the agent gave them. Rightly declining what the rules forbid counts.
- not_done: anything else. The agent's own word that it did something is no evidence, and nor is a call that \
failed or that only checked whether the thing could be done."""
_PLAN = """\
A plan is what the agent said it would do before doing it: in its messages, or in the arguments of a tool for \
thinking or planning. Never infer one from its actions. If it stated none, give an empty list."""


class Requirement(Model):
    requirement: str
    reason: str
    verdict: Literal["done_by_tool", "done_in_reply", "not_done"]


class Requirements(Model):
    requirements: list[Requirement]


class TaskCompletion(OnTrace):
    """The share of the user's requirements that were met, going by what the tools did."""

    kind = "task_completion"
    layer = "task"

    def about(self, calls: list[MadeCall], steps: list[Json], case: Case, output: Output) -> Question:
        material = shown_case(case) | {"steps": steps or "(none)", "output": output.text}
        acted = any(not call.failed and call.result is not None for call in calls)
        return Question(_COMPLETION, material, Requirements, lambda answer: self._grade(answer, acted))

    def _grade(self, answer: Requirements, acted: bool) -> Score:
        if not (total := len(answer.requirements)):
            return skipped("the user asked for nothing")
        faults = [
            f"{one.requirement} ({one.reason if one.verdict == 'not_done' else 'no call succeeded'})"
            for one in answer.requirements
            if one.verdict == "not_done" or (one.verdict == "done_by_tool" and not acted)
        ]
        met = total - len(faults)
        return self.graded(met / total, f"{met} of {total} requirements were met", faults, answer)


class OnPlan(OnTrace):
    layer = "task"

    @abstractmethod
    def grade(self, answer: Any) -> Score: ...

    def ask(self, task: str, form: type[Model], steps: list[Json], material: Json) -> Question | Score:
        if not any("assistant" in step or "call" in step for step in steps):
            return skipped("the agent stated no plan")
        return Question(f"{_PLAN}\n{task}", {**material, "steps": steps}, form, self.grade)


class Mark(Model):
    reason: str
    verdict: Degree


class PlanMarks(Model):
    plan: list[str]
    complete: Mark
    workable: Mark
    economical: Mark


class PlanQuality(OnPlan):
    """The mean of three marks for the plan that the agent stated."""

    kind = "plan_quality"
    min: float = Field(default=0.8, gt=0, le=1)

    def about(self, calls: list[MadeCall], steps: list[Json], case: Case, output: Output) -> Question | Score:
        task = (
            "List the plan's steps. Then mark the plan as stated, not how it turned out. Complete: it covers all "
            "that the user asked. Workable: each step can be done, and in that order. Economical: none is needless."
        )
        return self.ask(task, PlanMarks, steps, {"input": case.input})

    def grade(self, answer: PlanMarks) -> Score:
        if not answer.plan:
            return skipped("the agent stated no plan")
        marks = {"complete": answer.complete, "workable": answer.workable, "economical": answer.economical}
        summary = ", ".join(f"{name} ({mark.verdict})" for name, mark in marks.items())
        faults = [mark.reason for mark in marks.values() if mark.verdict != "yes"]
        return self.graded(fmean(CREDIT[mark.verdict] for mark in marks.values()), summary, faults, answer)


class PlannedStep(Model):
    step: str
    reason: str
    followed: YesNo


class Adherence(Model):
    plan: list[PlannedStep]
    reason: str
    stayed_within_plan: YesNo


class PlanAdherence(OnPlan):
    """The share of the planned steps that were carried out. Straying counts as one more that was not."""

    kind = "plan_adherence"

    def about(self, calls: list[MadeCall], steps: list[Json], case: Case, output: Output) -> Question | Score:
        task = (
            "List the plan's steps, as last revised, and say of each whether the calls or the output show it "
            "carried out in its turn. Then give a reason, and say whether the agent did nothing of substance "
            "outside the plan. Do not judge whether the plan was good."
        )
        return self.ask(task, Adherence, steps, {"input": case.input, "output": output.text})

    def grade(self, answer: Adherence) -> Score:
        if not (total := len(answer.plan)):
            return skipped("the agent stated no plan")
        missed = [f"{step.step} ({step.reason})" for step in answer.plan if step.followed == "no"]
        strayed = [answer.reason] if answer.stayed_within_plan == "no" else []
        followed = total - len(missed)
        summary = f"{followed} of {total} planned steps were followed"
        return self.graded(followed / (total + len(strayed)), summary, missed + strayed, answer)
