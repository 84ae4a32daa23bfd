"""The summary of a run: what `--json` prints and what every report renders."""

from typing import Literal

from pydantic import Field

from .base import Model
from .judges import Cause
from .review import Interval, ReviewEvidence
from .run import Baseline, Selection
from .trial import Layer
from .usage import Spend

Verdict = Literal["passed", "failed", "incomplete"]
GateKind = Literal["rate", "regression", "weekly", "kappa", "sign-off"]
GateStatus = Literal["passed", "failed", "undecided", "not evaluated"]


class Scope(Model):
    """A part of a run's results. None means all."""

    dataset: str | None = None
    tag: str | None = None
    scorer: str | None = None
    aspect: str | None = None
    segment: str | None = None
    """A tag, a field's value or a length of input. Set only in `segments` and `segment_comparisons`."""

    @property
    def is_whole(self) -> bool:
        return not (self.dataset or self.tag or self.scorer or self.aspect or self.segment)


class Rate(Model):
    total: int
    passed: int
    failed: int
    errored: int
    skipped: int = 0
    pass_rate: float | None
    """passed / (passed + failed), with sampled cases counted by their weights."""
    interval: Interval | None
    mean: float | None
    """Of the scores' values."""
    minimum: float | None
    weighted: bool = False
    """The pass rate and its interval estimate the traffic that cases were sampled from."""


class Slice(Rate, Scope):
    target: str
    layer: Layer | None = None
    """The part of the application that the scorer measures."""


class Reliability(Model):
    """What a target's repeats show."""

    standard_error: float | None
    """Of the pass rate, clustered by case."""
    pass_at: dict[int, float]
    """pass@k by k: the chance that one of k tries passes."""
    pass_all: dict[int, float]
    """pass^k by k: the chance that all of k tries pass."""
    flaky: int
    """Cases that both passed and failed."""
    flaky_cases: list[str]
    """The first few, as dataset/id."""


class ScoreChange(Model):
    """A paired test on cases' mean scores."""

    cases: int
    improved: int
    regressed: int
    difference: float
    interval: Interval
    p_value: float
    detectable: float | None


class Comparison(Scope):
    baseline: str
    candidate: str
    cases: int
    """Cases with a verdict on both sides."""
    unpaired: int
    """Cases left out because a side errored."""
    improved: int
    regressed: int
    difference: float | None
    interval: Interval | None
    p_value: float | None
    detectable: float | None
    """The smallest true change that this many cases would probably have shown."""
    scores: ScoreChange | None = None
    """None where the scores say no more than the passes do."""
    adjusted_p_value: float | None = None
    """For a segment: by Holm's method, across its dataset's segments."""


class Contest(Model):
    """A pairwise scorer's games between two targets, from the candidate's side."""

    scorer: str
    baseline: str
    candidate: str
    wins: int
    losses: int
    ties: int
    errored: int
    skipped: int
    win_rate: float | None
    """A tie is half a win."""
    interval: Interval | None
    p_value: float | None
    """Of the sign test. A case's repeats count as one case."""
    first_position_rate: float | None
    """How often a reply that named a winner named the output shown first. An unbiased judge gives 0.5."""


class Rating(Model):
    """Bradley-Terry: the log-odds of beating a target of average rating."""

    scorer: str
    target: str
    rating: float
    interval: Interval | None


class StrongRate(Model):
    """What the strong judge alone would have given these cases: a pass rate, or a win rate."""

    target: str
    against: str | None
    judged_rate: float
    rate: float | None
    interval: Interval | None


class Audit(Model):
    """How the cheap judge did on one dataset and scorer."""

    dataset: str
    scorer: str
    status: Literal["trusted", "escalated", "strong only", "unfinished", "off"]
    cause: Cause | None
    """Why the strong judge got the whole group."""
    verdicts: int
    escalated: int
    """Verdicts that went to the strong judge, for any cause."""
    escalated_share: float
    sampled: int
    """Confident cheap verdicts that the strong judge checked in the sample."""
    overturned: int
    disagreement: float | None
    interval: Interval | None
    saved_usd: float | None
    """Against strong-only judging, at this run's mean price of a call. Negative if it cost more."""
    saved_share: float | None
    strong_rates: list[StrongRate]


class Feedback(Rate):
    """The sampled cases that got one kind of feedback from their users."""

    target: str
    feedback: str | None
    """None for those that got none."""
    share: float
    """Of traffic."""


class Week(Model):
    """A run's sample of production traffic, whatever the length of its window."""

    dataset: str
    cases: int
    requests: int
    """That the cases stand for."""
    since: float | None
    until: float | None
    """The times of the first and the last case."""
    instruments: dict[str, str]
    """By scorer, a hash of all that decided its scores."""
    required: list[str]
    """The scorers that decided trials."""
    feedback: list[Feedback] = Field(default_factory=list)


class QualityChange(Model):
    """Like with like: both sides at this week's mix of traffic."""

    segment: str | None = None
    cases: int
    difference: float
    interval: Interval
    p_value: float
    """For a segment, after Holm's correction."""


class MixShift(Model):
    """A stratum's share of traffic."""

    stratum: str
    before: float
    after: float


class Trend(Scope):
    """A sample against those of earlier weeks, unpaired."""

    target: str
    earlier_runs: list[str]
    other_instrument: list[str]
    """Runs of earlier weeks that were left out, since they were measured in another way."""
    finding: Literal["quality fell", "quality rose", "mix shifted", "no change", "not compared"]
    before: float | None = None
    after: float | None = None
    """Pass rates, each at its own mix of traffic."""
    quality: QualityChange | None = None
    mix: float | None = None
    """The rest of the change in the pass rate."""
    unmatched: float = 0
    """The share of this week's traffic in strata that the earlier weeks lack."""
    segments: list[QualityChange] = Field(default_factory=list)
    shifts: list[MixShift] = Field(default_factory=list)


class GateResult(Scope):
    target: str | None
    kind: GateKind
    baseline: str | None = None
    condition: str
    status: GateStatus
    reason: str


class Usage(Model):
    calls: int
    cached: int
    cost_usd: float | None
    """None when any call's price is unknown."""
    saved_usd: float | None
    input_tokens: int
    output_tokens: int
    retries: int
    oldest_cached_s: float | None
    """The age of the oldest reply that came from the cache."""
    parts: list[Spend]


class Example(Model):
    """A trial that did not pass, and why."""

    kind: Literal["regressed", "failed", "errored"]
    dataset: str
    case_id: str
    target: str
    input: str
    output: str
    reasons: dict[str, str]


class Summary(Model):
    run_id: str
    suite: str
    goal: str | None = None
    status: Verdict
    headline: str
    simulated: bool
    """Some replies came from the simulator, so the figures say nothing of real models."""
    started_at: float
    finished_at: float | None
    stop_reason: str | None
    over_budget: bool = False
    """Whether it was the budget that stopped the run."""
    selection: Selection = Field(default_factory=Selection)
    """What the verdict covers, if that is less than the suite."""
    targets: dict[str, Rate]
    gates: list[GateResult]
    comparisons: list[Comparison]
    slices: list[Slice]
    baseline: Baseline | None
    usage: Usage
    examples: list[Example]
    segments: list[Slice]
    segment_comparisons: list[Comparison]
    repeats: dict[str, Reliability]
    """By target, if cases were repeated."""
    pairwise: list[Contest]
    ratings: list[Rating]
    audits: list[Audit]
    notices: list[str]
    """Reasons to doubt the judges, or a sample."""
    weeks: list[Week]
    """One for each dataset that is a sample of production logs."""
    trends: list[Trend]
    review: ReviewEvidence | None = None
