"""Runs the engine in this process, with no server."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from pathlib import Path

from ...schemas.run import Progress
from ...schemas.work import Delivery, Job, Result
from ...workers.calls.brake import GRACE_S
from ...workers.calls.cache import DiskCache
from ...workers.calls.caller import Caller
from ...workers.calls.gateway import Gateway
from ...workers.engine import Engine
from ...workers.limiter.ledger import LocalLedger
from ...workers.plan import Plan
from ...workers.providers.pool import relay_calls
from ...workers.relay import launch
from .transport import WINDOW_BYTES, window_size

_DELIVER_EVERY_S = 0.05
_WORTH_A_RELAY = 2000  # trials; fewer do not pay back its start


class Embedded:
    def __init__(self, plan: Plan, home: Path, concurrency: int) -> None:
        plan.toolbox.check_keys()
        self._gateway = Gateway(DiskCache(home), LocalLedger(), concurrency)
        self._engine = self._make_engine(plan)
        self._caller = self._engine.caller
        self._source = secrets.token_hex(8)
        self._window = window_size(concurrency, plan.spec.trials_per_case)
        self._running: set[asyncio.Task[Result]] = set()

    def _make_engine(self, plan: Plan) -> Engine:
        return Engine(plan, Caller(self._gateway, plan.spec))

    @property
    def stop_reason(self) -> str | None:
        return self._caller.brake.reason

    @property
    def over_budget(self) -> bool:
        return self._caller.brake.over_budget

    async def start(self) -> AsyncIterator[list[Delivery]]:
        yield []

    async def work(self, jobs: Iterator[Job], count: int, spent_usd: float) -> AsyncIterator[list[Delivery]]:
        self._caller.spent_before = spent_usd - self._caller.meter.cost_usd
        if launch.ahead or count * self._engine.plan.spec.trials_per_case >= _WORTH_A_RELAY:
            relay_calls()
        finished: list[asyncio.Task[Result]] = []
        sizes: dict[int, int] = {}
        held_bytes, enough = 0, asyncio.Event()

        def on_finish(task: asyncio.Task[Result]) -> None:
            self._running.discard(task)
            finished.append(task)
            if len(finished) >= len(self._running) // 3:
                enough.set()

        while True:
            while len(sizes) < self._window and held_bytes < WINDOW_BYTES and not self.stop_reason:
                if (job := next(jobs, None)) is None:
                    break
                sizes[job.position] = job.size
                held_bytes += job.size
                self._running.add(task := asyncio.create_task(self._engine.evaluate(job)))
                task.add_done_callback(on_finish)
            if not sizes:
                return
            with suppress(TimeoutError):
                async with asyncio.timeout(_DELIVER_EVERY_S):
                    await enough.wait()
            enough.clear()
            if results := [task.result() for task in finished]:
                finished.clear()
                held_bytes -= sum(sizes.pop(result.position) for result in results)
                yield [Delivery(source=self._source, results=results, spend=self._caller.meter.rows)]

    def stop(self, reason: str) -> None:
        self._caller.brake.pull(reason, 0 if self.stop_reason else GRACE_S)

    def report(self, progress: Progress) -> None:
        progress.waiting_for = self._gateway.waiting_for(self._caller)

    async def close(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)
        await self._gateway.close()
