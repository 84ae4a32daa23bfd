"""A suite: what to run, how to score it, and what must hold."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from .base import Json, Model
from .dataset import Dataset
from .errors import FieldError, choices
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
    goal: str | None = None
    """What the application is for, in one sentence."""
    datasets: dict[Name, Dataset] = Field(min_length=1)
    unlabelled: list[str] = Field(default_factory=list)
    """Datasets with no right answers. Scorers that need one do not apply there."""
    targets: dict[Name, Json] = Field(min_length=1)
    """The first is the baseline for the others."""
    judges: Judges = Field(default_factory=Judges)
    models: dict[ModelName, ModelSettings] = Field(default_factory=dict)
    scorers: dict[Name, Json] = Field(default_factory=dict)
    aspects: dict[Name, Annotated[list[str], Field(min_length=1)]] = Field(default_factory=dict)
    """Named groups of scorers, all of which must hold."""
    segments: list[str] = Field(default_factory=list)
    """Fields of a case to split results by, besides its tags and the length of its input."""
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

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        uses = [
            *((("unlabelled", n), "dataset", name, self.datasets) for n, name in enumerate(self.unlabelled)),
            *(
                (("aspects", aspect, n), "scorer", name, self.scorers)
                for aspect, names in self.aspects.items()
                for n, name in enumerate(names)
            ),
            *(
                (("gates", n, "aspect"), "aspect", gate.aspect, self.aspects)
                for n, gate in enumerate(self.gates or ())
                if gate.aspect is not None
            ),
        ]
        for location, kind, name, known in uses:
            if name not in known:
                raise FieldError(location, f"there is no {kind} '{name}'; {choices(name, known)}")
        return self
