"""A suite that runs by the clock, and what is said about each of its runs."""

from typing import Literal

from pydantic import Field, field_validator

from .base import Model
from .run import Recheck
from .summary import Comparison, Rate, Verdict


class Webhook(Model):
    url_env: str
    """The environment variable that holds the URL, which is a secret."""
    format: Literal["json", "slack"] = "json"
    when: Literal["problem", "always"] = "problem"

    @field_validator("url_env")
    @classmethod
    def _is_a_name(cls, name: str) -> str:
        if not (name.isidentifier() and name.isascii()):
            raise ValueError("should be the name of an environment variable; put the URL in that variable")
        return name


class Schedule(Model):
    suite: str = Field(min_length=1)
    """Relative to the file of schedules."""
    cron: str
    timezone: str = "UTC"
    budget: float | None = Field(default=None, gt=0)
    """In USD, for each slot."""
    batch: bool = False
    batch_deadline_h: float = Field(default=12, gt=0)
    """What is still pending by then goes through the live API, so that the next night is not missed."""
    baseline: str = Field(default="last-good", min_length=1)
    """`last-good`, `pinned` for the suite's newest pinned run, or a run's id."""
    recheck: float = Field(default=0.05, ge=0, le=1)
    """The share of cases whose cached target calls are made again."""
    webhook: Webhook | None = None


class Trend(Model):
    """A run beside an earlier one."""

    against: Literal["last good", "pinned", "month old"]
    run_id: str
    age_days: float
    status: Literal["steady", "declined", "undecided", "no shared cases"]
    reasons: list[str] = Field(default_factory=list)
    comparisons: list[Comparison] = Field(default_factory=list)
    """Over all cases, for each target."""


class Report(Model):
    """What came of one slot."""

    schedule: str
    slot: str
    """In ISO 8601, in the schedule's time zone."""
    suite: str
    status: Verdict
    headline: str
    problems: list[str] = Field(default_factory=list)
    """Why someone should look. A run that passed its gates can have some."""
    run_id: str | None = None
    simulated: bool = False
    git_commit: str | None = None
    git_dirty: bool = False
    suite_hash: str | None = None
    models: dict[str, list[str]] = Field(default_factory=dict)
    """For each model that was asked, the names that its provider answered with."""
    targets: dict[str, Rate] = Field(default_factory=dict)
    trends: list[Trend] = Field(default_factory=list)
    rechecks: list[Recheck] = Field(default_factory=list)
    cost_usd: float | None = None
