"""How fast to call: from stated limits, from headers, or failing those from refusals."""

import math
from dataclasses import dataclass, field, replace

from ...schemas.models import CallSettings

AIM = 0.993
"""The part of a known limit to use. The rest lets the provider's bucket refill after jitter."""
FIRST_PACE = 20
"""Calls a second while nothing is known. Each answer earns more."""
_RELATED_S = 60  # refusals further apart than this, pause aside, say nothing about a known limit


@dataclass(frozen=True)
class Knowledge:
    """What all workers have learned of one quota."""

    limits: dict[str, float] = field(default_factory=dict)
    paused_until: float = 0
    refused_at: float = 0
    sent_at_refusal: int = 0
    pace: float = 0
    """Calls a second that the provider seems to allow, or 0."""
    best_pace: float = 0


@dataclass(frozen=True)
class View:
    """A quota's shared state at one moment, by the ledger's clock."""

    now: float = 0
    since: float = 0
    sent: int = 0
    earned: int = 0
    knowledge: Knowledge = field(default_factory=Knowledge)

    @property
    def pause_s(self) -> float:
        return max(0, self.knowledge.paused_until - self.now)


def rates(view: View, stated: dict[str, float], settings: CallSettings) -> dict[str, float]:
    """Units a second for each kind of limit. "pace" counts calls, and stands for a limit we cannot see."""
    learned = view.knowledge.limits
    per_second = {
        kind: min(stated.get(kind, math.inf), learned.get(kind, math.inf)) * settings.share * AIM / 60
        for kind in stated.keys() | learned.keys()
    }
    if view.knowledge.pace:
        per_second["pace"] = _probing_pace(view)
    elif not per_second:
        per_second["pace"] = FIRST_PACE + view.earned
    return per_second


def pace_earned(latency_s: float) -> int:
    """By one answer. The pace then about doubles with each round trip, as in TCP's slow start."""
    return math.ceil(2 / max(latency_s, 0.05))


def _probing_pace(view: View) -> float:
    """Stay near the last measure for a few hundred calls, then look further and further above it."""
    pace = view.knowledge.pace
    progress = max(0, view.sent - view.knowledge.sent_at_refusal) / max(400, 10 * pace)
    return pace * (1 + progress / 5 + progress**3)


def after_refusal(view: View, retry_after_s: float, *, limits_known: bool) -> Knowledge:
    """Pause everyone, and measure the limit.

    The provider's bucket is empty at each refusal, so the calls between two give its rate.
    """
    known = view.knowledge
    paused = replace(known, paused_until=max(known.paused_until, view.now + retry_after_s))
    if view.pause_s:  # sent before the pause began
        return paused
    paused = replace(paused, refused_at=view.now, sent_at_refusal=view.sent)
    if limits_known and (not known.refused_at or view.now - known.paused_until > _RELATED_S):
        return replace(paused, pace=0)
    if not known.refused_at:  # this includes whatever burst the provider allows, so it is only a ceiling
        return replace(paused, pace=max(1, view.sent) / max(1, view.now - view.since))
    measured = 0.97 * max(1, view.sent - known.sent_at_refusal) / (view.now - known.refused_at)
    best = max(known.best_pace, measured)
    # Refusals that have nothing to do with our rate must not drive it down to nothing.
    return replace(paused, pace=max(measured, known.pace / 4, best / 2), best_pace=best)
