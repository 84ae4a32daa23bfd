"""Checks on how long, slow or dear an answer was."""

from typing import Literal, Self

from pydantic import Field, model_validator

from ...schemas.trial import Output, Score
from ..scorer import Check


class Length(Check):
    kind = "length"
    min: int = Field(default=0, ge=0)
    max: int | None = Field(default=None, ge=0)
    unit: Literal["characters", "words"] = "characters"
    """Words are what white space separates, so use characters for Japanese or Chinese."""

    @model_validator(mode="after")
    def _has_bounds(self) -> Self:
        if (self.max is None and not self.min) or (self.max is not None and self.max < self.min):
            raise ValueError("give a min above 0, a max, or both, with min not above max")
        return self

    def check(self, output: Output, expected: None) -> Score:
        length = len(output.text.split() if self.unit == "words" else output.text.strip())
        if length < self.min:
            return Score.of(False, f"{length} {self.unit}, under {self.min}")
        if self.max is not None and length > self.max:
            return Score.of(False, f"{length} {self.unit}, over {self.max}")
        return Score.of(True, f"{length} {self.unit}")


class Latency(Check):
    """A cached answer is held to the time that its call took."""

    kind = "latency"
    timed = True
    max_s: float = Field(gt=0)

    def check(self, output: Output, expected: None) -> Score:
        if output.latency_s is None:
            return Score(status="error", reason="this output's latency is unknown")
        return Score.of(output.latency_s <= self.max_s, f"took {output.latency_s:.3g} s of {self.max_s:g}")


class Cost(Check):
    """A cached answer is held to what its call cost."""

    kind = "cost"
    max_usd: float = Field(gt=0)

    def check(self, output: Output, expected: None) -> Score:
        if output.cost_usd is None:
            return Score(status="error", reason="this output's cost is unknown; give its model a price")
        return Score.of(output.cost_usd <= self.max_usd, f"cost ${output.cost_usd:.3g} of ${self.max_usd:g}")
