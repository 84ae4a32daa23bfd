"""Grades an answer on named criteria, all in one call."""

from functools import cached_property, partial
from typing import Any, Literal, Self

from pydantic import model_validator

from ...schemas.base import Model
from ...schemas.case import Case
from ...schemas.errors import FieldError, InputError
from ...schemas.trial import Output, Score
from ...schemas.validation import at, validate
from ..templates import is_template
from .criteria import Criteria, Criterion, crowded
from .forms import Mark, criteria_form
from .judged import EXPECTATIONS, Judged, shown_case, shown_output
from .question import Question

Scale = Literal["0-2", "1-5", "pass-fail"]
_LEVELS: dict[Scale, dict[Mark, str]] = {
    "0-2": {0: "not met", 1: "partly met", 2: "fully met"},
    "1-5": {1: "not met", 2: "mostly not met", 3: "half met", 4: "met, with slight flaws", 5: "fully met"},
    "pass-fail": {"fail": "not met", "pass": "met"},
}
_PASS_MARKS: dict[Scale, Mark] = {"0-2": 2, "1-5": 4, "pass-fail": "pass"}


class Rubric(Judged, Criteria):
    """Passes when every criterion reaches its mark. A case's `rubric_criteria` are added to the suite's."""

    kind = "rubric"
    scale: Scale = "0-2"
    pass_at: int | None = None
    """The lowest score that passes: by default 2 of 2, or 4 of 5."""

    @model_validator(mode="after")
    def _fits_scale(self) -> Self:
        self._check_marks(self.criteria)
        return self

    def _check_marks(self, criteria: dict[str, Criterion]) -> None:
        marks = list(_LEVELS[self.scale])
        for pass_at in (self.pass_at, *(criterion.pass_at for criterion in criteria.values())):
            if pass_at is not None and pass_at not in marks[1:]:
                raise InputError(f"pass_at should be one of {marks[1:]} on the scale {self.scale}")
        for name, criterion in criteria.items():
            if unknown := sorted(criterion.levels.keys() - set(map(str, marks))):
                raise FieldError(
                    ("criteria", name, "levels", unknown[0]), f"is not on the scale {self.scale}"
                )

    def reads_reference(self) -> bool:
        return not self.criteria or super().reads_reference()

    def notice(self, expected: dict[str, Criterion]) -> str | None:
        return crowded(expected)

    def expectation(self, case: Case) -> dict[str, Criterion]:
        super().expectation(case)
        own = case.fields.get("rubric_criteria")
        if self._fixed and not own:
            return self._fixed
        criteria = self.rendered(case)
        if own:
            with at("rubric_criteria"):
                criteria |= validate(Criteria, {"criteria": own}).criteria
                self._check_marks(criteria)
        if not criteria and any(case.fields.get(name) not in (None, "") for name in EXPECTATIONS):
            criteria = {
                "as_expected": Criterion(description="The output agrees with what is expected of it.")
            }
        if not criteria:
            raise InputError(
                "has no criteria; give it `criteria`, or the case `rubric_criteria` or `expected`"
            )
        return dict(sorted(criteria.items()))  # the order in a file must not change the request

    def question(self, case: Case, output: Output) -> Question:
        criteria = self.expectation(case)
        task, form = self._fixed_task if criteria is self._fixed else self._task(criteria)
        return Question(task, shown_case(case) | shown_output(output), form, partial(self._grade, criteria))

    @cached_property
    def _fixed(self) -> dict[str, Criterion]:
        """The suite's criteria, if they read the same for every case."""
        varies = any(is_template(criterion.description) for criterion in self.criteria.values())
        return {} if varies else dict(sorted(self.criteria.items()))

    @cached_property
    def _fixed_task(self) -> tuple[str, type[Model]]:
        return self._task(self._fixed)

    def _task(self, criteria: dict[str, Criterion]) -> tuple[str, type[Model]]:
        keys, listing = self.listing(criteria)
        levels = "; ".join(f"{mark} = {meaning}" for mark, meaning in _LEVELS[self.scale].items())
        task = (
            f"Grade the output on each criterion by itself, giving the reason and then the score ({levels}).\n"
            f"Any expected section shows what a good output says or does; the wording may differ.\n{listing}"
        )
        return task, criteria_form(keys, tuple(_LEVELS[self.scale]))

    def _grade(self, criteria: dict[str, Criterion], answer: Any) -> Score:
        scale = list(_LEVELS[self.scale])
        marks = dict(zip(criteria, vars(answer.criteria).values(), strict=True))
        missed = [
            name
            for name, mark in marks.items()
            if scale.index(mark.score)
            < scale.index(criteria[name].pass_at or self.pass_at or _PASS_MARKS[self.scale])
        ]
        reason = " ".join(f"{name} ({marks[name].score}): {marks[name].reason}" for name in missed or marks)
        value = sum([scale.index(mark.score) for mark in marks.values()]) / (len(marks) * (len(scale) - 1))
        return Score.of(
            not missed, reason, value, {"criteria": {name: vars(mark) for name, mark in marks.items()}}
        )
