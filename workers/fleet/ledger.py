"""The limiter's ledger in Redis, shared by every worker."""

import asyncio
import time
from pathlib import Path
from typing import Any

import orjson

from ..limiter.ledger import SLACK_S, Seconds
from ..limiter.pace import Knowledge, View
from .batcher import LINGER_S
from .link import TROUBLE, limiter_key

_SCRIPT = Path(__file__).with_suffix(".lua").read_text()


class RedisLedger:
    def __init__(self, client: Any) -> None:
        self._script = client.register_script(_SCRIPT)
        self._booked_at: dict[str, float] = {}

    async def book(
        self, quota: str, calls: list[Seconds], corrections: Seconds, earned: int
    ) -> tuple[View, list[float]]:
        if calls:  # let the next batch gather
            if (early_s := self._booked_at.get(quota, 0) + LINGER_S - time.monotonic()) > 0:
                await asyncio.sleep(early_s)
            self._booked_at[quota] = time.monotonic()
        request = {"calls": calls, "corrections": corrections, "earned": earned, "slack": SLACK_S}
        now, since, sent, earned, knowledge, delays = await self._run(quota, "book", orjson.dumps(request))
        view = View(float(now), float(since), sent, earned, Knowledge(**orjson.loads(knowledge)))
        return view, [microseconds / 1e6 for microseconds in delays]

    async def amend(self, quota: str, old: Knowledge, new: Knowledge) -> bool:
        return bool(await self._run(quota, "amend", orjson.dumps(old), orjson.dumps(new), new.paused_until))

    async def _run(self, quota: str, *arguments: object) -> Any:
        """Without Redis no call starts. Booking twice only leaves a little capacity unused."""
        while True:
            try:
                return await self._script([limiter_key(quota)], arguments)
            except TROUBLE:
                await asyncio.sleep(0.2)
