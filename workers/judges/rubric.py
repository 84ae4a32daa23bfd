"""Grades an answer on named criteria, all in one call."""

import re
from functools import lru_cache
from statistics import fmean
from typing import Any, Literal, Self

from pydantic import Field, create_model, field_validator, model_validator

from ...schemas.base import Model
from ...schemas.case import Case
from ...schemas.errors import FieldError, InputError
from ...schemas.trial import Output, Score
from ...schemas.validation import at, validate
from ..templates import render
from .judged import EXPECTATIONS, Judged, shown_case, shown_output
from .question import Question

Scale = Literal["0-2", "1-5", "pass-fail"]
Mark = int | str
_LEVELS: dict[Scale, dict[Mark, str]] = {
    "0-2": {0: "not met", 1: "partly met", 2: "fully met"},
    "1-5": {1: "not met", 2: "mostly not met", 3: "half met", 4: "met, with slight flaws", 5: "fully met"},
    "pass-fail": {"fail": "not met", "pass": "met"},
}
_PASS_MARKS: dict[Scale, Mark] = {"0-2": 2, "1-5": 4, "pass-fail": "pass"}
_MOST_CRITERIA = 6


class Criterion(Model):
    description: str = Field(min_length=1)
    levels: dict[str, str] = Field(default_factory=dict)
    """What each score means for this criterion."""
    examples: list[str] = Field(default_factory=list)
    counterexamples: list[str] = Field(default_factory=list)
    pass_at: int | None = None
    """The lowest score that passes, if not the rubric's."""

    @model_validator(mode="before")
    @classmethod
    def _from_description(cls, value: Any) -> Any:
        return {"description": value} if isinstance(value, str) else value

    def explained(self, key: str, name: str) -> str:
        title = "" if name in (key, self.description) else f" ({name})"
        return "\n".join(
            [
                f"- {key}{title}: {self.description}",
                *(f"  Score {level}: {meaning}" for level, meaning in sorted(self.levels.items())),
                *(f"  This would meet it: {example}" for example in self.examples),
                *(f"  This would not: {example}" for example in self.counterexamples),
            ]
        )


class Criteria(Model):
    criteria: dict[str, Criterion] = Field(default_factory=dict)
    """By name. A plain list of sentences will do too."""

    @field_validator("criteria", mode="before")
    @classmethod
    def _named(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = [line.strip() for line in value.splitlines() if line.strip()]
        if not isinstance(value, list):
            return value
        named: dict[Any, Any] = {}
        for item in value:
            if isinstance(item, dict) and ("name" in item or "description" in item):
                name = item.get("name") or item["description"]
                item = {name: {"description": name} | {key: item[key] for key in item.keys() - {"name"}}}
            entries = item if isinstance(item, dict) else {str(item): item}
            if twice := entries.keys() & named.keys():
                raise ValueError(f"the criterion '{twice.pop()}' is there twice")
            named |= entries
        return named

    def rendered(self, case: Case) -> dict[str, Criterion]:
        return {name: _rendered(criterion, case) for name, criterion in self.criteria.items()}

    def keys_for(self, criteria: dict[str, Criterion]) -> tuple[str, ...]:
        """Providers compile each new schema, so criteria that vary by case go by number."""
        by_name = criteria.keys() == self.criteria.keys() and all(map(_is_plain, criteria))
        return tuple(criteria) if by_name else tuple(f"criterion_{n + 1}" for n in range(len(criteria)))


def crowded(criteria: dict[str, Criterion]) -> str | None:
    if len(criteria) <= _MOST_CRITERIA:
        return None
    return f"has more than {_MOST_CRITERIA} criteria, which judges blur together; split it"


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
        criteria = self.rendered(case)
        if own := case.fields.get("rubric_criteria"):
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
        keys = self.keys_for(criteria)
        levels = "; ".join(f"{mark} = {meaning}" for mark, meaning in _LEVELS[self.scale].items())
        task = [
            f"Grade the output on each criterion by itself, giving the reason and then the score ({levels}).",
            "Any expected section shows what a good output says or does; the wording may differ.",
            *(
                criterion.explained(key, name)
                for key, (name, criterion) in zip(keys, criteria.items(), strict=True)
            ),
        ]
        form = criteria_form(keys, tuple(_LEVELS[self.scale]))
        return Question(
            "\n".join(task), shown_case(case) | shown_output(output), form, lambda a: self._grade(criteria, a)
        )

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
        value = fmean([scale.index(mark.score) / (len(scale) - 1) for mark in marks.values()])
        return Score.of(
            not missed, reason, value, {"criteria": {name: vars(mark) for name, mark in marks.items()}}
        )


def _rendered(criterion: Criterion, case: Case) -> Criterion:
    description = render(criterion.description, case.fields)
    return (
        criterion
        if description == criterion.description
        else criterion.model_copy(update={"description": description})
    )


def _is_plain(name: str) -> bool:
    return re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) is not None


def _not_a_bool(value: Any) -> Any:
    if isinstance(value, bool):  # which Python would take for 0 or 1
        raise ValueError("should be a score on the scale")
    return value


@lru_cache(maxsize=256)
def mark_form(marks: tuple[Mark, ...], field: str = "score") -> type[Model]:
    """A reason, and then one of the marks."""
    score: Any = Literal[marks]  # an enum, since providers do not enforce numeric bounds
    validators: Any = {"_strict": field_validator(field, mode="before")(_not_a_bool)}
    fields: Any = {"reason": (str, ...), field: (score, ...)}
    return create_model("Mark", __base__=Model, __validators__=validators, **fields)


@lru_cache(maxsize=256)
def criteria_form(keys: tuple[str, ...], marks: tuple[Mark, ...], field: str = "score") -> type[Model]:
    mark = mark_form(marks, field)
    fields: Any = {f"field_{n}": (mark, Field(alias=key)) for n, key in enumerate(keys)}
    return create_model(
        "Form", __base__=Model, criteria=(create_model("Marks", __base__=Model, **fields), ...)
    )
