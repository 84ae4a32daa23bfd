"""Drives a prepared run until nothing is missing, or it has to stop."""

import asyncio
import sqlite3
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from ...schemas.errors import RunStopped
from ...schemas.run import Progress
from ...schemas.summary import Summary
from ...workers.calls.gateway import DEFAULT_CONCURRENCY
from ..aggregator.summary import is_sound, summarize
from ..aggregator.usage import total_usage
from ..store.batches import Batches
from .embedded import Embedded
from .preparing import Prepared
from .transport import Transport
from .waves import waves

_WATCH_EVERY_S = 0.25


@dataclass
class Placement:
    """Where a run's work is done."""

    redis_url: str | None = None
    concurrency: int = DEFAULT_CONCURRENCY
    """The most calls in flight in this process. Workers have their own setting."""
    wait_s: float = 120
    """How long to go without a usable worker, or without Redis."""
    batch: bool | None = None
    """Use the providers' batch APIs, from this process. With None, an unfinished batch run stays one."""
    batch_deadline_h: float | None = None
    """Hours from now after which a batch run's remaining calls go live."""


def _transport(prepared: Prepared, placement: Placement) -> Transport:
    # Even to go live, an unfinished batch run must first collect what it has paid for.
    if placement.batch or Batches(prepared.store.db, prepared.run).under_way:
        from ..batch.transport import Batched

        hours = 0 if placement.batch is False else placement.batch_deadline_h
        return Batched(prepared, placement.concurrency, None if hours is None else time.time() + hours * 3600)
    if placement.redis_url:
        from .fleet import Fleet  # Celery is slow to import

        return Fleet(prepared.run, placement.redis_url, placement.wait_s)
    return Embedded(prepared.plan, prepared.store.home, placement.concurrency)


class Driver:
    def __init__(
        self, prepared: Prepared, placement: Placement, on_progress: Callable[[Progress], None] | None = None
    ) -> None:
        self._store, self._run = prepared.store, prepared.run
        self._results = prepared.store.results(prepared.run)
        self._on_progress = on_progress
        self._progress = Progress(total=self._results.end)
        self._transport = _transport(prepared, placement)

    def stop(self, reason: str) -> None:
        self._transport.stop(reason)

    async def drive(self) -> Summary:
        store, run = self._store, self._run
        watcher = asyncio.create_task(self._watch())
        try:
            await self._work()
            reason = self._transport.stop_reason
            run.stop_reason, run.finished_at = reason, time.time()
            summary = summarize(self._results)
            summary.over_budget = self._transport.over_budget
            store.update(
                run,
                phase="stopped" if reason else "finished",
                stop_reason=reason,
                finished_at=run.finished_at,
                verdict=summary.status,
                sound=is_sound(summary),
                summary=summary,
            )
        except sqlite3.OperationalError as error:
            fix = f"What it holds is intact: make room, then `evalfleet resume {run.id}`"
            raise RunStopped(f"cannot write to the store in {store.home}: {error}. {fix}") from None
        finally:
            watcher.cancel()
            await self._transport.close()
        return summary

    async def _work(self) -> None:
        results, progress = self._results, self._progress
        self._store.update(self._run, cancelled=False)  # before the watcher first looks
        async for deliveries in self._transport.start():
            results.save(deliveries)
        self._store.update(self._run, phase="running", verdict=None, sound=False, summary=None)
        for wave in waves(results):
            progress.done = progress.total - wave.size
            spent_usd = sum(row.cost_usd for row in results.spend())
            async for deliveries in self._transport.work(wave.jobs, wave.size, spent_usd):
                progress.done += results.save(deliveries)
            if self._transport.stop_reason:
                break

    async def _watch(self) -> None:
        progress = self._progress
        recent: deque[tuple[float, int]] = deque(maxlen=40)
        while True:
            await asyncio.sleep(_WATCH_EVERY_S)
            if recent and progress.done < recent[-1][1]:  # a new wave
                recent.clear()
            recent.append((now := time.monotonic(), progress.done))
            progress.per_second = (progress.done - recent[0][1]) / max(now - recent[0][0], _WATCH_EVERY_S)
            self._transport.report(progress)
            with suppress(sqlite3.OperationalError):  # saving results will meet the same error, and stop
                usage = total_usage(self._results.spend())
                progress.calls, progress.cached, progress.cost_usd = usage.calls, usage.cached, usage.cost_usd
                self._store.update(self._run, progress=progress)
                if self._store.is_cancelled(self._run) and not self._transport.stop_reason:
                    self.stop("cancelled")
            with suppress(OSError):  # a log on a full disk
                if self._on_progress:
                    self._on_progress(progress)
