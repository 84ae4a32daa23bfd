"""The limiter's shared state, and its home in a single process.

Each kind of limit has a clock that says until when its capacity is spoken for. A call starts
when all the clocks have passed, and moves each forward by the seconds of capacity that it takes.
`fleet/ledger.lua` does the same in Redis; all the policy is in `pace.py`.
"""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Protocol

from .pace import Knowledge, View

Seconds = dict[str, float]
SLACK_S = 0.25
"""Unused capacity is kept this long, to make up for jitter. Providers may enforce limits per second."""


class Ledger(Protocol):
    async def book(
        self, quota: str, calls: list[Seconds], corrections: Seconds, earned: int
    ) -> tuple[View, list[float]]:
        """In one atomic step, settle earlier calls and give each new one its delay.

        During a pause nothing is booked, and no delays are returned.
        """
        ...

    async def amend(self, quota: str, old: Knowledge, new: Knowledge) -> bool:
        """Replace what is known, unless someone else just did."""
        ...


@dataclass
class _Quota:
    clocks: Seconds = field(default_factory=dict)
    knowledge: Knowledge = field(default_factory=Knowledge)
    sent: int = 0
    earned: int = 0
    since: float = field(default_factory=time.monotonic)


class LocalLedger:
    def __init__(self) -> None:
        self._quotas: defaultdict[str, _Quota] = defaultdict(_Quota)

    async def book(
        self, quota: str, calls: list[Seconds], corrections: Seconds, earned: int
    ) -> tuple[View, list[float]]:
        state, now = self._quotas[quota], time.monotonic()
        # A pause earns no slack, or the calls after it would leave in a bunch and be refused in turn.
        clocks, earliest = state.clocks, max(now - SLACK_S, min(now, state.knowledge.paused_until))
        for kind, seconds in corrections.items():
            clocks[kind] = max(clocks.get(kind, earliest), earliest) + seconds
        delays: list[float] = []
        for call in calls if now >= state.knowledge.paused_until else ():
            start = max([now, *(clocks.get(kind, now) for kind in call)])
            for kind, seconds in call.items():
                clocks[kind] = max(clocks.get(kind, earliest), earliest, start - SLACK_S) + seconds
            delays.append(start - now)
        state.sent += len(delays)
        state.earned += earned
        return View(now, state.since, state.sent, state.earned, state.knowledge), delays

    async def amend(self, quota: str, old: Knowledge, new: Knowledge) -> bool:
        state = self._quotas[quota]
        if state.knowledge != old:
            return False
        state.knowledge = new
        return True
