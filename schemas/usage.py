"""What a run's calls came to."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Literal

Role = Literal["target", "cheap", "strong", "embedding"]
LATENCY_BUCKETS = ("0.1", "0.25", "0.5", "1.0", "2.5", "5.0", "10.0", "20.0", "40.0", "80.0", "160.0", "+Inf")
"""Upper bounds in seconds, as Prometheus writes them."""
_BOUNDS = tuple(map(float, LATENCY_BUCKETS))


@dataclass(slots=True)
class Spend:
    """Running totals for one user of one model: a target, or one tier of a judged scorer."""

    role: Role
    name: str
    model: str
    calls: int = 0
    """Calls that were answered, and so paid for."""
    cached: int = 0
    retries: int = 0
    rate_limited: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0
    unpriced: int = 0
    """Calls whose cost is unknown and so missing from `cost_usd`."""
    saved_usd: float = 0
    unpriced_cached: int = 0
    simulated: int = 0
    limiter_wait_s: float = 0
    latency_s: float = 0
    latencies: dict[str, int] = field(default_factory=dict)
    """Paid calls, by the first of LATENCY_BUCKETS that holds them."""
    oldest_cached_at: float | None = None
    answered_as: list[str] = field(default_factory=list)
    """The model names in the replies."""

    def note_latency(self, seconds: float) -> None:
        bucket = LATENCY_BUCKETS[bisect_left(_BOUNDS, seconds)]
        self.latencies[bucket] = self.latencies.get(bucket, 0) + 1
        self.latency_s += seconds

    def note_cached_at(self, received_at: float | None) -> None:
        if received_at and (self.oldest_cached_at is None or received_at < self.oldest_cached_at):
            self.oldest_cached_at = received_at


_COUNTERS = [item.name for item in fields(Spend) if item.default == 0]


def merged(spends: Iterable[Spend]) -> list[Spend]:
    """One row for each role, name and model, whichever processes did the work."""
    totals: dict[tuple[Role, str, str], Spend] = {}
    for spend in spends:
        key = (spend.role, spend.name, spend.model)
        total = totals.setdefault(key, Spend(*key))
        for counter in _COUNTERS:
            setattr(total, counter, getattr(total, counter) + getattr(spend, counter))
        for bucket, calls in spend.latencies.items():
            total.latencies[bucket] = total.latencies.get(bucket, 0) + calls
        total.note_cached_at(spend.oldest_cached_at)
        total.answered_as = sorted({*total.answered_as, *spend.answered_as})
    return [totals[key] for key in sorted(totals)]
