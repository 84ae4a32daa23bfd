"""What all the runs in one process share."""

import asyncio
from dataclasses import dataclass, field

from ...schemas.errors import CallFailed
from ...schemas.reply import Reply
from ..limiter.lane import Lane
from ..limiter.ledger import Ledger
from ..limiter.slots import Slots
from ..providers.pool import hold_connections, release_connections
from .cache import Cache

DEFAULT_CONCURRENCY = 256


@dataclass
class Gateway:
    cache: Cache
    ledger: Ledger
    concurrency: int = DEFAULT_CONCURRENCY
    lanes: dict[str, Lane] = field(default_factory=dict)
    in_flight: dict[str, asyncio.Future[Reply | CallFailed | None]] = field(default_factory=dict)
    """Calls by cache key, so that identical requests share one."""

    def __post_init__(self) -> None:
        self._slots = Slots(self.concurrency)

    def lane(self, quota: str) -> Lane:
        if quota not in self.lanes:
            hold_connections(self)
            self.lanes[quota] = Lane(quota, self.ledger, self._slots, self.concurrency)
        return self.lanes[quota]

    def waiting_for(self, run: object) -> str:
        return "; ".join(filter(None, (lane.waiting_for(run) for lane in self.lanes.values())))

    async def close(self) -> None:
        for lane in self.lanes.values():
            lane.close()
        await self.cache.close()
        await release_connections(self)
