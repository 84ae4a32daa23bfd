"""How well people agree with each other, and judges with people."""

from pydantic import Field

from .base import Model
from .review import Agreement, Cause, CorrectedRate, Interval, JudgeAgreement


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


class Escalation(Model):
    setting: str
    items: int
    escalated: int
    agreed: int | None = None
    kappa: float | None = None
    interval: Interval | None = None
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
    interval: Interval | None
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
