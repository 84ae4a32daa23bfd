"""Named criteria, as rubrics and pairwise comparisons take them."""

import re
from typing import Any

from pydantic import Field, field_validator, model_validator

from ...schemas.base import Model
from ...schemas.case import Case
from ..templates import render

_MOST_CRITERIA = 6
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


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

    def rendered(self, case: Case) -> "Criterion":
        text = render(self.description, case.fields)
        return self if text == self.description else self.model_copy(update={"description": text})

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
        return {name: criterion.rendered(case) for name, criterion in self.criteria.items()}

    def listing(self, criteria: dict[str, Criterion]) -> tuple[tuple[str, ...], str]:
        """Their keys in the reply, and what the judge is told of them.

        Providers compile each new schema, so criteria that vary by case go by number.
        """
        by_name = criteria.keys() == self.criteria.keys() and all(map(_PLAIN_NAME.fullmatch, criteria))
        keys = tuple(criteria) if by_name else tuple(f"criterion_{n + 1}" for n in range(len(criteria)))
        return keys, "\n".join(map(Criterion.explained, criteria.values(), keys, criteria))


def crowded(criteria: dict[str, Criterion]) -> str | None:
    if len(criteria) <= _MOST_CRITERIA:
        return None
    return f"has more than {_MOST_CRITERIA} criteria, which judges blur together; split it"
