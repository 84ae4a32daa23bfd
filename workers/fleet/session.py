"""One worker's part in one drive of a run."""

import asyncio
import secrets
import time
from collections.abc import Callable
from typing import Any

from ...schemas.fleet import Report, Shard
from ...schemas.run import RunSpec
from ...schemas.work import Job, Result
from ..calls.brake import GRACE_S
from ..calls.caller import Caller
from ..calls.gateway import Gateway
from ..engine import Engine
from ..plan import Plan
from .batcher import Batcher
from .link import TRANSIT_TTL_S, purse_key


class _FleetCaller(Caller):
    """Spends only while the worker's lease holds, and counts the whole fleet's spend against a budget."""

    def __init__(
        self, gateway: Gateway, spec: RunSpec, client: Any, drive: str, check_lease: Callable[[], None]
    ) -> None:
        super().__init__(gateway, spec)
        self.source = secrets.token_hex(8)
        self._client, self._purse_key, self._check_lease = client, purse_key(drive), check_lease
        self._purse: Batcher[None, float] = Batcher(self._exchange)

    async def last_check(self) -> None:
        await super().last_check()
        self._check_lease()

    async def spent_now(self) -> float:
        while (others := await self._purse.submit(None)) is None:
            self._check_lease()
            await self.brake.sleep(0.2)
        return others + self.meter.cost_usd

    def note_spend(self) -> None:
        self._purse.submit(None)

    async def _exchange(self, asks: list[None]) -> list[float]:
        steps = self._client.pipeline(transaction=False)
        steps.hset(self._purse_key, self.source, self.meter.cost_usd).expire(self._purse_key, TRANSIT_TTL_S)
        *_, totals = await steps.hgetall(self._purse_key).execute()
        del totals[self.source.encode()]
        return [sum(map(float, totals.values()))] * len(asks)


class Session:
    def __init__(
        self,
        shard: Shard,
        plan: Plan,
        gateway: Gateway,
        client: Any,
        check_lease: Callable[[], None],
        shard_finished: asyncio.Event,
    ) -> None:
        self.drive, self.run_id = shard.drive, shard.run_id
        self.caller = _FleetCaller(gateway, plan.spec, client, shard.drive, check_lease)
        self.caller.spent_before = shard.spent_usd
        self.heard_at = time.monotonic()
        """When the scheduler last showed that it is alive."""
        self.abandoned = False
        self._engine, self._shard_finished = Engine(plan, self.caller), shard_finished
        self._running: set[asyncio.Task[None]] = set()
        self._unfinished: dict[str, int] = {}
        self._results: list[Result] = []
        self._finished_shards: list[str] = []
        self._has_news = False

    @property
    def idle(self) -> bool:
        return not (self._running or self._has_news)

    def start(self, shard: Shard) -> None:
        self._unfinished[shard.id] = len(shard.jobs)
        for job in shard.jobs:
            self._running.add(task := asyncio.create_task(self._work(shard.id, job)))
            task.add_done_callback(self._running.discard)

    def abandon(self, reason: str) -> None:
        """Stop here, although the run goes on: the scheduler gives the unfinished cases to others."""
        self.abandoned = True
        self.caller.brake.pull(reason, GRACE_S)

    def take_news(self, worker: str) -> tuple[Report, list[str]] | None:
        """What has happened since last time, and the shards that this completes."""
        if not self._has_news:
            return None
        report = Report(
            drive=self.drive,
            worker=worker,
            source=self.caller.source,
            results=self._results,
            spend=self.caller.meter.rows,
            stop=None if self.abandoned else self.caller.brake.reason,
            hurry=self.caller.brake.hurried,
            over_budget=self.caller.brake.over_budget,
        )
        finished, self._finished_shards, self._results, self._has_news = self._finished_shards, [], [], False
        return report, finished

    async def _work(self, shard_id: str, job: Job) -> None:
        try:
            result = await self._engine.evaluate(job)
            if not (self.abandoned and any(trial.transient for trial in result.trials)):
                self._results.append(result)
        finally:
            self._has_news = True
            self._unfinished[shard_id] -= 1
            if not self._unfinished[shard_id]:
                del self._unfinished[shard_id]
                self._finished_shards.append(shard_id)
                self._shard_finished.set()
