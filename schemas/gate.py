"""A condition that a run must meet."""

from typing import Self

from pydantic import Field, model_validator

from .base import Model
from .work import Profile


class Gate(Model):
    """Applies apart to each dataset, and to each target but the baseline, unless it names one."""

    target: str | None = None
    dataset: str | None = None
    tag: str | None = None
    scorer: str | None = None
    """Count this scorer's scores, not whole trials."""
    min_pass_rate: float | None = Field(default=None, ge=0, le=1)
    no_regression: bool = False
    """Fail on a significant drop from the baseline."""
    max_drop: float = Field(default=0.05, ge=0, le=1)
    """A larger drop that is not significant leaves `no_regression` undecided. 0.05 is five points."""

    @model_validator(mode="after")
    def _has_condition(self) -> Self:
        if self.min_pass_rate is None and not self.no_regression:
            raise ValueError("a gate needs a condition: add min_pass_rate or no_regression: true")
        if "max_drop" in self.model_fields_set and not self.no_regression:
            raise ValueError("max_drop only has a meaning beside no_regression: true")
        return self

    def covers(self, profile: Profile) -> bool:
        return (
            self.dataset in (None, profile.dataset)
            and (self.tag is None or self.tag in profile.tags)
            and (self.scorer is None or self.scorer in profile.scorers)
        )
