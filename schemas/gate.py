"""A condition that a run must meet."""

from collections.abc import Mapping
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
    aspect: str | None = None
    """Count whether this aspect holds, not whole trials."""
    min_pass_rate: float | None = Field(default=None, ge=0, le=1)
    min_win_rate: float | None = Field(default=None, ge=0, le=1)
    """For a pairwise scorer. A tie is half a win."""
    no_regression: bool = False
    """Fail on a significant drop from the baseline, in the whole or in any one segment."""
    max_drop: float = Field(default=0.05, ge=0, le=1)
    """A larger drop that is not significant leaves `no_regression` undecided. 0.05 is five points."""

    min_kappa: float | None = Field(default=None, gt=0, le=1)
    """The least agreement between the scorer's verdicts and people's labels."""
    signed_off: bool = False
    """Stay undecided until people have accepted every output."""

    @model_validator(mode="after")
    def _has_condition(self) -> Self:
        if self.min_rate is None and not (self.no_regression or self.min_kappa or self.signed_off):
            raise ValueError(
                "a gate needs a condition: add min_pass_rate, no_regression, min_win_rate, min_kappa or signed_off"
            )
        if "max_drop" in self.model_fields_set and not self.no_regression:
            raise ValueError("max_drop only has a meaning beside no_regression: true")
        if self.scorer is not None and self.aspect is not None:
            raise ValueError("a gate takes a scorer or an aspect, not both; write two gates")
        if self.min_win_rate is not None and (self.scorer is None or self.min_pass_rate is not None):
            raise ValueError("min_win_rate takes the place of min_pass_rate, and needs a pairwise `scorer`")
        if self.min_kappa and self.scorer is None:
            raise ValueError("min_kappa measures one judged scorer; name it with `scorer`")
        if self.signed_off and self.aspect is not None:
            raise ValueError("people sign off whole outputs or one scorer's verdicts; remove `aspect`")
        return self

    @property
    def min_rate(self) -> float | None:
        return self.min_win_rate if self.min_pass_rate is None else self.min_pass_rate

    def covers(self, profile: Profile, aspects: Mapping[str, list[str]]) -> bool:
        return (
            self.dataset in (None, profile.dataset)
            and (self.tag is None or self.tag in profile.tags)
            and (self.scorer is None or self.scorer in profile.scorers)
            and (self.aspect is None or any(name in profile.scorers for name in aspects[self.aspect]))
        )
