"""Who judges, and how the cheap judge is checked."""

from math import ceil
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, field_validator, model_validator

from .base import Json, Model
from .models import ModelName

Tier = Literal["cheap", "strong"]
Confidence = Literal["high", "medium", "low"]
Cause = Literal["small", "sample", "overturned", "gate"]
"""Why the strong judge must decide a case: its group is small, it is audited, or the audit found fault."""


class Judge(Model):
    model: ModelName
    params: Json = Field(default_factory=dict)
    """Sent to the provider as they are."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"model": value} if isinstance(value, str) else value


class Panel(Model):
    """Several judges that vote. A suite writes it as a list."""

    panel: list[Judge] = Field(min_length=1)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        for index, judge in enumerate(self.panel):
            if judge in self.panel[:index]:
                raise ValueError(
                    f"{judge.model} is there twice, and would only agree with itself; remove one"
                )
        return self


def _seated(value: Any) -> Any:
    return {"panel": value} if isinstance(value, list) else value


def _kind(value: Any) -> str:
    return "several" if isinstance(value, Panel) or (isinstance(value, dict) and "panel" in value) else "one"


Bench = Annotated[
    Annotated[Judge, Tag("one")] | Annotated[Panel, Tag("several")],
    Discriminator(_kind),
    BeforeValidator(_seated, json_schema_input_type=Judge | list[Judge]),
]


class AuditSettings(Model):
    share: float = Field(default=0.05, gt=0, le=1)
    """Of each dataset's cases, for each scorer."""
    min_cases: int = Field(default=30, ge=1)
    """The smallest sample. A group no larger goes straight to the strong judge."""
    max_cases: int = Field(default=1000, ge=1)
    max_overturned: float = Field(default=0.1, ge=0, le=1)
    """If the strong judge overturns more of the sample than this, it decides the whole group."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.max_cases < self.min_cases:
            raise ValueError(f"max_cases should be at least min_cases, which is {self.min_cases}")
        return self

    def sample_size(self, cases: int) -> int:
        return min(max(ceil(round(self.share * cases, 6)), self.min_cases), self.max_cases)


class Judges(Model):
    cheap: Bench | None = None
    """Grades everything. A list is a panel."""
    strong: Bench | None = None
    """Grades what the cheap judge is unsure of, or everything if it stands alone."""
    audit: AuditSettings | None = Field(default_factory=AuditSettings)
    """The strong judge checks a sample of the cheap judge's confident verdicts. `false` turns that off."""

    @field_validator("audit", mode="before", json_schema_input_type=AuditSettings | bool)
    @classmethod
    def _switched(cls, value: Any) -> Any:
        return {} if value is True else None if value is False else value

    @property
    def tiers(self) -> dict[Tier, list[Judge]]:
        """The judges in the order in which they are asked."""
        both: dict[Tier, Bench | None] = {"cheap": self.cheap, "strong": self.strong}
        return {tier: one.panel if isinstance(one, Panel) else [one] for tier, one in both.items() if one}

    @property
    def auditing(self) -> AuditSettings | None:
        return self.audit if self.cheap and self.strong else None
