"""What schedulers and workers tell each other through Redis. Times are by Redis's clock."""

from typing import Literal

from pydantic import ConfigDict, Field

from .base import Model
from .run import Progress
from .work import Delivery, Job

BEAT_S = 0.5
LEASE_S = 6
"""A worker or a scheduler that has been silent this long is taken for gone."""
FRESH_S = 2
"""Shards go only to a worker heard from this recently."""
SHARD_EXPIRY_S = LEASE_S - FRESH_S
"""So that a shard expires no later than the lease under which it was sent."""


class Shard(Model):
    id: str
    drive: str
    """Names one process's driving of one run. A resume is another drive."""
    run_id: str
    spec: str
    """A RunSpec, as JSON that a worker parses once per drive."""
    spent_usd: float
    """By earlier drives."""
    expires_at: float
    """A worker that gets it later must drop it, since its cases may be with another by then."""
    jobs: list[Job]


class Report(Delivery):
    drive: str
    worker: str
    hurry: bool = False
    over_budget: bool = False
    refusal: str | None = None
    """Why this worker cannot take part in the run."""
    refused_shard: str = ""


class Presence(Model):
    """Read by other versions too, if only to say that they differ."""

    model_config = ConfigDict(extra="ignore")
    at: float = 0


class LimitUse(Model):
    per_minute: float
    used: float
    """The share of the limit that one process has taken over the last few seconds."""


class Heartbeat(Presence):
    id: str
    version: str = ""
    state: Literal["working", "draining", "left", "died"] = "working"
    concurrency: int = 1
    in_flight: int = 0
    shards: dict[str, str] = Field(default_factory=dict)
    """Each shard that it holds, with its drive."""
    waiting_for: dict[str, str] = Field(default_factory=dict)
    """By drive."""
    limits: dict[str, dict[str, LimitUse]] = Field(default_factory=dict)
    """By quota and kind."""

    def is_alive(self, now: float) -> bool:
        return self.state in ("working", "draining") and now - self.at < LEASE_S


class Drive(Presence):
    id: str
    run_id: str
    suite: str = ""
    stop: str | None = None
    hurry: bool = False
    """Whether the stop also cuts short the calls in flight."""
    progress: Progress = Field(default_factory=Progress)

    def is_alive(self, now: float) -> bool:
        return now - self.at < LEASE_S
