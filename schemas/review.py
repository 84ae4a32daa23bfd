"""What people's labels say about a run: the part of a calibration that its summary holds."""

from typing import Literal, NamedTuple

from pydantic import Field

from .base import Model

Label = Literal["pass", "fail"]
Cause = Literal["judge wrong", "label wrong", "rubric unclear"]
Reading = Literal["fit to gate", "send unsure verdicts to people", "unfit", "too few labels"]
Interval = tuple[float, float]

WHOLE = ""
"""In place of a scorer's name: the question is whether the output as a whole is acceptable."""


class Agreement(Model):
    items: int
    agreed: int
    kappa: float | None
    """Cohen's. None if only one label was ever given."""
    interval: Interval | None


class JudgeAgreement(Agreement):
    """One judge against the consensus of people."""

    scorer: str
    tier: str
    """cheap, strong, or final for the verdict that counted. In a plain file, the column's name."""
    without_verdict: int
    confusion: dict[str, dict[str, int]]
    """By people's label, then the judge's."""
    reading: Reading


class CorrectedRate(Model):
    """The pass rate that people would have given, by prediction-powered inference."""

    target: str
    scorer: str
    dataset: str | None
    judged_rate: float
    labels: int
    gaps: int
    """Drawn outputs without a consensus. The intervals count them both ways."""
    rate: float | None = None
    interval: Interval | None = None
    """For this run's outputs."""
    population_interval: Interval | None = None
    """For the traffic that the cases came from. None with repeats, which are not extra cases."""
    withheld: str | None = None


class Reviewed(NamedTuple):
    """A trial whose output has a label."""

    dataset: str
    tags: tuple[str, ...]
    target: str
    statuses: dict[str, str]
    """By scorer, and for WHOLE the trial's."""
    items: dict[str, str]
    """The id of each labelled item that counts towards agreement, by scorer."""
    consensus: dict[str, Label | None]
    """For each question that can be asked about it. None without a label or without a majority."""
    required: tuple[str, ...]
    """The judged scorers that decide the trial."""


class ReviewEvidence(Model):
    """What people's labels say about one run."""

    items: int
    judges: list[JudgeAgreement]
    corrected: list[CorrectedRate]
    reviewed: list[Reviewed] = Field(default_factory=list, exclude=True)
    """For deciding gates. It is no part of a stored summary."""
