"""What a run's calls came to."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Literal

Role = Literal["target", "cheap", "strong", "embedding"]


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
    oldest_cached_at: float | None = None
    answered_as: list[str] = field(default_factory=list)
    """The model names in the replies."""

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
        total.note_cached_at(spend.oldest_cached_at)
        total.answered_as = sorted({*total.answered_as, *spend.answered_as})
    return [totals[key] for key in sorted(totals)]
