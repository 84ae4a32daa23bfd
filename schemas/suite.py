"""A suite: what to run, how to score it, and what must hold."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from .base import Json, Model
from .dataset import Dataset
from .gate import Gate
from .judges import Judges
from .models import ModelName, ModelSettings


def _plain_name(name: str) -> str:
    if not name.strip() or "@" in name:
        raise ValueError("a name must not be empty or hold '@', which marks a baseline run's targets")
    return name


Name = Annotated[str, AfterValidator(_plain_name)]


class Suite(Model):
    """Targets and scorers stay plain objects here: the class that runs each kind validates it."""

    name: str = Field(min_length=1)
    """Runs with the same name form one history."""
    datasets: dict[Name, Dataset] = Field(min_length=1)
    targets: dict[Name, Json] = Field(min_length=1)
    """The first is the baseline for the others."""
    judges: Judges = Field(default_factory=Judges)
    models: dict[ModelName, ModelSettings] = Field(default_factory=dict)
    scorers: dict[Name, Json] = Field(default_factory=dict)
    gates: list[Gate] | None = None
    """Without this key every trial must pass. An empty list only reports."""
    repeats: int = Field(default=1, ge=1, le=1000)
    cache_days: float = Field(default=7, gt=0)
    """How long a reply may be reused."""

    @model_validator(mode="after")
    def _judge_by_default(self) -> Self:
        if not self.scorers and self.judges.tiers:
            self.scorers = {"quality": {"type": "rubric"}}
        return self
