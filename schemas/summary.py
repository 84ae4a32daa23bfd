"""The summary of a run: what `--json` prints and what every report renders."""

from typing import Literal

from pydantic import Field

from .base import Model
from .run import Baseline
from .usage import Spend

Interval = tuple[float, float]
Verdict = Literal["passed", "failed", "incomplete"]
GateStatus = Literal["passed", "failed", "undecided", "not evaluated"]


class Scope(Model):
    """A part of a run's results. None means all."""

    dataset: str | None = None
    tag: str | None = None
    scorer: str | None = None


class Rate(Model):
    total: int
    passed: int
    failed: int
    errored: int
    skipped: int = 0
    pass_rate: float | None
    """passed / (passed + failed)"""
    interval: Interval | None
    mean: float | None
    """Of the scores' values."""
    minimum: float | None


class Slice(Rate, Scope):
    target: str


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


class GateResult(Scope):
    target: str | None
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
    status: Verdict
    headline: str
    simulated: bool
    """Some replies came from the simulator, so the figures say nothing of real models."""
    started_at: float
    finished_at: float | None
    stop_reason: str | None
    targets: dict[str, Rate]
    gates: list[GateResult]
    comparisons: list[Comparison]
    slices: list[Slice]
    baseline: Baseline | None
    usage: Usage
    examples: list[Example] = Field(default_factory=list)
