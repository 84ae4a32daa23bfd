"""Who judges."""

from typing import Any, Literal

from pydantic import Field, model_validator

from .base import Json, Model
from .models import ModelName

Tier = Literal["cheap", "strong"]
Confidence = Literal["high", "medium", "low"]


class Judge(Model):
    model: ModelName
    params: Json = Field(default_factory=dict)
    """Sent to the provider as they are."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"model": value} if isinstance(value, str) else value


class Judges(Model):
    cheap: Judge | None = None
    """Grades everything."""
    strong: Judge | None = None
    """Grades what the cheap judge is unsure of, or everything if it stands alone."""

    @property
    def tiers(self) -> dict[Tier, Judge]:
        """The judges in the order in which they are asked."""
        both: dict[Tier, Judge | None] = {"cheap": self.cheap, "strong": self.strong}
        return {tier: judge for tier, judge in both.items() if judge}
