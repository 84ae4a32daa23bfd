"""Several scorers that count as one."""

import asyncio
from dataclasses import replace
from functools import cached_property
from math import fsum
from typing import Any, NamedTuple

from pydantic import Field

from ...schemas.base import Json, Model
from ...schemas.case import Case
from ...schemas.errors import FieldError
from ...schemas.trial import Score
from ...schemas.validation import at, validate
from ..scorer import Scorer, Subject
from ..toolbox import Toolbox
from .members import make_member, score_member
from .reasons import in_brief


class _Weight(Model):
    weight: float = Field(ge=0)


class Member(NamedTuple):
    scorer: Scorer
    weight: float


class Weighted(Scorer):
    """The weighted mean of its members' values, so that one can make up for another."""

    kind = "weighted"
    scorers: dict[str, Json] = Field(min_length=1)
    """By name, each with a `weight`: 1 by default, and 0 for one that is only reported."""
    min: float | None = Field(default=None, ge=0, le=1)
    """The mean that passes. Without it, every member that has weight must pass."""
    _strong: bool = False

    @cached_property
    def members(self) -> dict[str, Member]:
        members: dict[str, Member] = {}
        for name, settings in self.scorers.items():
            with at("scorers", name):
                own = dict(settings)
                weight = validate(_Weight, {"weight": own.pop("weight", 1)}).weight
                members[name] = Member(make_member(own), weight)
        if not any(member.weight for member in members.values()):
            raise FieldError(("scorers",), "every weight is 0; give at least one scorer a weight")
        return members

    @property
    def timed(self) -> bool:  # pyright: ignore[reportIncompatibleVariableOverride]
        return any(member.scorer.timed for member in self.members.values())

    def set_up(self, toolbox: Toolbox) -> None:
        # The audit cannot see a member's verdict, so no cheap one may stand where it would be audited.
        self._strong = toolbox.suite.judges.auditing is not None
        for name, member in self.members.items():
            with at("scorers", name):
                member.scorer.set_up(toolbox)

    def instrument(self) -> object:
        members = {name: one.scorer.instrument() for name, one in self.members.items()}
        return [super().instrument(), members, self._strong]

    def reads_reference(self) -> bool:
        return any(member.scorer.reads_reference() for member in self.members.values())

    def expectation(self, case: Case) -> Any:
        for name, member in self.members.items():
            with at("scorers", name):
                member.scorer.expectation(case)

    async def score(self, subject: Subject) -> Score:
        if subject.known and subject.known.status != "error":
            return subject.known
        afresh = replace(subject, known=None, strong=self._strong)
        asked = (
            score_member(member.scorer, afresh, failure_may_pass=self.negate)
            for member in self.members.values()
        )
        scores = dict(zip(self.members, await asyncio.gather(*asked), strict=True))
        score = self._combined(scores)
        shown = {"status", "value", "reason"}
        score.detail = {"scorers": {name: one.model_dump(include=shown) for name, one in scores.items()}}
        if costs := [one.cost_usd for one in scores.values() if one.cost_usd is not None]:
            score.cost_usd = fsum(costs)
        return self.oriented(score)

    def _combined(self, scores: dict[str, Score]) -> Score:
        weights = {name: one.weight for name, one in self.members.items() if one.weight}
        counted = {name: scores[name] for name in weights if scores[name].status != "skipped"}
        if not counted:
            return Score(status="skipped", reason="none of its scorers applies")
        # An error counts as full marks here, so a failure holds whatever the error hides.
        marks = {name: 1 if one.value is None else one.value for name, one in counted.items()}
        total = fsum(weights[name] for name in marks)
        mean = round(fsum(weights[name] * marks[name] for name in marks) / total, 12)
        failed = [f"{name}: {one.reason}" for name, one in counted.items() if one.status == "fail"]
        passed = not failed if self.min is None else mean >= self.min
        if passed and (errors := {name: one for name, one in counted.items() if one.status == "error"}):
            reason = in_brief([f"{name}: {one.reason}" for name, one in errors.items()])
            return Score(status="error", reason=reason, transient=any(e.transient for e in errors.values()))
        against = "" if self.min is None else f", against {self.min:g}"
        return Score.of(passed, in_brief([f"weighted mean {mean:.3g}{against}", *failed]), mean)
