"""Runs the engine in this process, in rounds, with a wave of batches between one round and the next."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import suppress
from typing import TypeVar

from ...schemas.errors import CallFailed, InputError, RunStopped
from ...schemas.run import Progress
from ...schemas.work import Delivery, Job
from ...workers.calls.retries import OUTAGE_S
from ...workers.plan import Plan
from ..scheduler.embedded import Embedded
from ..scheduler.preparing import Prepared
from ..store.batches import Batch, Batches
from .budget import OverBudget
from .courier import Courier
from .deferring import DeferringCaller, DeferringEngine

SHORTEST_POLL_S, LONGEST_POLL_S = 0.25, 60
_ERRAND_S = 1800  # enough to move 256 MB over a slow line
_CANCEL_S = 10
T = TypeVar("T")
log = logging.getLogger(__name__)


class Batched(Embedded):
    def __init__(self, prepared: Prepared, concurrency: int, deadline_at: float | None) -> None:
        """Without a deadline, the one that the run was given earlier holds."""
        self._prepared, self._results = prepared, prepared.store.results(prepared.run)
        self._batches = Batches(prepared.store.db, prepared.run)
        self._deadline_at = deadline_at or self._batches.deadline_at
        self._check_endpoints()
        super().__init__(prepared.plan, prepared.store.home, concurrency)
        self._couriers: dict[str, Courier] = {}
        self._wave_size: int | None = None
        self._settling, self._unfinished = False, True
        self._trouble = ""

    def _make_engine(self, plan: Plan) -> DeferringEngine:
        self._deferring = DeferringEngine(plan, DeferringCaller(self._gateway, plan.spec, self._batches))
        return self._deferring

    def _check_endpoints(self) -> None:
        for batch in () if self._overdue else self._pending():
            if self._prepared.plan.toolbox.model(batch.model).endpoint.url != batch.endpoint:
                fix = "set that base URL again, or give the batch up with --no-batch"
                raise InputError(f"{batch.model} has a batch pending at {batch.endpoint}; {fix}")

    async def start(self) -> AsyncIterator[list[Delivery]]:
        self._batches.begin(self._deadline_at)
        self._unfinished = False
        yield []

    async def work(self, jobs: Iterator[Job], count: int, spent_usd: float) -> AsyncIterator[list[Delivery]]:
        engine = self._deferring
        self._wave_size, self._unfinished, engine.finished, engine.revisiting = count, True, 0, False
        while True:
            committed_usd = sum(row.cost_usd for row in self._results.spend()) + self._batches.reserved_usd
            async for deliveries in super().work(jobs, count, committed_usd):
                self._batches.flush()
                yield deliveries
            await self._settle()
            if self.stop_reason:
                return
            if not engine.deferred:
                break
            jobs = map(self._results.job, sorted(engine.deferred))
            engine.deferred, engine.revisiting = [], True
        self._batches.forget_errors()
        self._unfinished = False

    async def _settle(self) -> None:
        """Until no batch is out, and every queued call has been in one or has no budget left."""
        brake, started_at, moved = self._caller.brake, time.monotonic(), False
        worked_at, self._settling = started_at, True
        try:
            while True:
                queued = self._batches.queued_models()
                moved |= bool(self._batches.unclosed())
                self._trouble = ""
                for model in queued:
                    if self._overdue:
                        self._batches.send_live(model)
                    while await self._errand(self._courier(model).submit_next()):
                        moved = True
                moved |= queued != self._batches.queued_models()
                if not (out := self._batches.unclosed()) and not self._trouble:
                    break
                for batch in out:
                    await self._errand(self._courier(batch.model).attend(batch, overdue=self._overdue))
                if not self._trouble:
                    worked_at = time.monotonic()
                elif time.monotonic() - worked_at > OUTAGE_S:
                    raise RunStopped(f"{OUTAGE_S} s of errors, the last from {self._trouble}")
                if self._trouble or self._batches.unclosed():
                    await brake.sleep(self._pause_s(time.monotonic() - started_at))
                elif self._prepared.plan.spec.budget_usd is not None:
                    return  # what is left goes to scoring these replies, as much as to getting more
            if queued and not moved:
                budget = self._prepared.plan.spec.budget_usd
                raise OverBudget(
                    f"the budget of ${budget:g} covers no further batch; resume with a larger --budget"
                )
        except RunStopped as stop:
            brake.pull(str(stop), over_budget=isinstance(stop, OverBudget))
        finally:
            self._settling = False

    async def _errand(self, errand: Awaitable[T]) -> T | None:
        """None after trouble that may pass."""
        task = asyncio.ensure_future(errand)
        try:
            async with self._caller.brake.deadline(_ERRAND_S):
                return await task
        except TimeoutError:
            self._trouble = f"a batch API: no answer within {_ERRAND_S} s"
        except CallFailed as error:
            self._trouble = str(error)
        finally:
            task.cancel()
        return None

    def _pause_s(self, waited_s: float) -> float:
        if self._deadline_at is not None:
            waited_s = min(waited_s, abs(time.time() - self._deadline_at))  # look often around the deadline
        return min(LONGEST_POLL_S, max(SHORTEST_POLL_S, waited_s / 5))

    @property
    def _overdue(self) -> bool:
        return self._deadline_at is not None and time.time() >= self._deadline_at

    def _pending(self) -> list[Batch]:
        return [batch for batch in self._batches.unclosed() if batch.state == "pending"]

    def _courier(self, name: str) -> Courier:
        if name not in self._couriers:
            model, folder = self._prepared.plan.toolbox.model(name), str(self._prepared.store.home)
            self._couriers[name] = Courier(model, self._results, self._batches, folder)
        return self._couriers[name]

    def report(self, progress: Progress) -> None:
        super().report(progress)
        if self._wave_size is not None:  # the store also takes results of cases that wait
            progress.done = progress.total - self._wave_size + self._deferring.finished
        progress.per_second = 0  # the provider's queue sets the pace, so there is no time left to tell
        if self._settling and (pending := self._pending()):
            done = sum(self._courier(batch.model).finished.get(batch.token, 0) for batch in pending)
            facts = [f"{done:,} of {sum(batch.size for batch in pending):,} calls done", self._trouble]
            if any(batch.id is None for batch in pending):
                facts.append("not yet confirmed")
            if self._overdue:
                facts.append("cancelling")
            models = ", ".join(sorted({batch.model for batch in pending}))
            batches = "a batch" if len(pending) == 1 else f"{len(pending)} batches"
            progress.waiting_for = f"{batches} of {models}: {', '.join(filter(None, facts))}"
        elif self._settling:
            progress.waiting_for = self._trouble

    async def close(self) -> None:
        try:
            if pending := self._pending():
                await self._leave(pending)
            elif not (self._unfinished or self.stop_reason):
                self._batches.end()
        finally:
            await super().close()

    async def _leave(self, pending: list[Batch]) -> None:
        if self.stop_reason == "cancelled":
            for batch in pending:
                with suppress(CallFailed, RunStopped, TimeoutError):
                    if batch.id:
                        await asyncio.wait_for(self._courier(batch.model).api.cancel(batch), _CANCEL_S)
        log.warning(
            "%d calls are out in batches, and their cost is not counted yet. `evalfleet resume %s` collects them.",
            *(sum(batch.size for batch in pending), self._prepared.run.id),
        )
