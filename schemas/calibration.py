"""How well people agree with each other, and judges with people."""

from typing import Literal, NamedTuple

from pydantic import Field

from .base import Model

Label = Literal["pass", "fail"]
Cause = Literal["judge wrong", "label wrong", "rubric unclear"]
Reading = Literal["fit to gate", "send unsure verdicts to people", "unfit", "too few labels"]
_Interval = tuple[float, float]

WHOLE = ""
"""In place of a scorer's name: the question is whether the output as a whole is acceptable."""


class Agreement(Model):
    items: int
    agreed: int
    kappa: float | None
    """Cohen's. None if only one label was ever given."""
    interval: _Interval | None


class PairAgreement(Agreement):
    first: str
    second: str


class PeopleAgreement(Model):
    names: list[str]
    items: int
    """Those with two labels or more."""
    pairs: list[PairAgreement]
    fleiss: float | None
    krippendorff: float | None
    rubric_unclear: bool | None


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
    interval: _Interval | None = None
    """For this run's outputs."""
    population_interval: _Interval | None = None
    """For the traffic that the cases came from. None with repeats, which are not extra cases."""
    withheld: str | None = None


class Escalation(Model):
    setting: str
    items: int
    escalated: int
    agreed: int | None = None
    kappa: float | None = None
    interval: _Interval | None = None
    cost_per_1000_usd: float | None = None
    missing: int = 0
    """Items on which a judge that this setting needs was never asked. Any at all withholds the figures."""


class Disagreement(Model):
    item: str
    scorer: str
    case_id: str
    people: str
    labels: dict[str, str]
    tier: str
    judge: str
    reason: str
    cause: Cause | None


class Flips(Model):
    scorer: str
    tier: str
    times: int
    outputs: int
    """Those with two readable verdicts or more."""
    flipped: int
    errors: int
    rate: float | None
    interval: _Interval | None
    case_ids: list[str]


class ScorerCalibration(Model):
    scorer: str
    items: int
    split: int
    """Items on which people have no majority. They are left out of the judges' figures."""
    under_other_criteria: int = 0
    people: PeopleAgreement
    judges: list[JudgeAgreement]
    escalation: list[Escalation]
    disagreements: list[Disagreement]
    causes: dict[str, int]


class Calibration(Model):
    source: str
    """A run's id, or a file's name."""
    simulated: bool = False
    scorers: list[ScorerCalibration]
    corrected: list[CorrectedRate] = Field(default_factory=list)
    flips: list[Flips] = Field(default_factory=list)
    calls: int = 0
    cost_usd: float | None = 0
    stop_reason: str | None = None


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
