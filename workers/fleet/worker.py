"""One worker process: shards come in through Celery and run on its one event loop."""

import asyncio
import logging
import os
import signal
import threading
import time
from collections import OrderedDict
from contextlib import suppress
from ctypes import c_double
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from ...schemas.base import compact_json
from ...schemas.errors import InputError
from ...schemas.fleet import BEAT_S, FRESH_S, LEASE_S, Heartbeat, Report, Shard
from ..calls.brake import GRACE_S
from ..calls.cache import DiskCache
from ..calls.gateway import Gateway
from ..permissions import Permissions
from ..plan import Plan
from .cache import SharedCache
from .celery_app import consume, make_app
from .ledger import RedisLedger
from .limit_use import LimitWatch
from .link import TRANSIT_TTL_S, TROUBLE, Link, code_version, reports_key, worker_keys
from .pulse import Pulse
from .session import Session
from .set_up import SetUp

DRAIN_S = 20
"""After SIGTERM, how long to go on with the cases in hand before giving them back."""
_REPORT_EVERY_S = 0.05
_SHARDS_REMEMBERED = 10_000
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WorkerSettings:
    link: Link
    home: Path
    permissions: Permissions
    concurrency: int
    cache_bytes: int


class Worker:
    def __init__(self, name: str, settings: WorkerSettings, heard_at: c_double) -> None:
        self._settings, self._loop = settings, asyncio.get_running_loop()
        self._client = settings.link.async_client()
        cache = SharedCache(DiskCache(settings.home), self._client, settings.cache_bytes)
        self._gateway = Gateway(cache, RedisLedger(self._client), settings.concurrency)
        self._heartbeat = Heartbeat(id=name, version=code_version(), concurrency=settings.concurrency)
        self._held: dict[str, str] = {}
        self._seen: OrderedDict[str, None] = OrderedDict()
        self._set_ups: dict[str, SetUp] = {}
        self._sessions: list[Session] = []
        self._shard_finished = asyncio.Event()
        self._outbox: list[tuple[str, str, list[str]]] = []
        self._pulse = Pulse(settings.link, self._heartbeat, self._held.copy, heard_at)
        self._limit_watch = LimitWatch()
        self._lapses = 0
        self._drain_began_at: float | None = None

    async def serve(self) -> None:
        """Until drained."""
        self._loop.add_signal_handler(signal.SIGTERM, self._drain)
        threading.Thread(target=self._consume, daemon=True).start()
        tended_at = 0.0
        while not self._is_drained():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._shard_finished.wait(), _REPORT_EVERY_S)
            self._shard_finished.clear()
            await self._report()
            if time.monotonic() - tended_at > BEAT_S / 2:
                tended_at = time.monotonic()
                self._tend()
        await self._leave()

    def _consume(self) -> None:
        beating = threading.Thread(target=self._pulse.keep_beating, daemon=True)

        def on_ready() -> None:
            beating.start()
            log.info("%s is ready, on %s.", self._heartbeat.id, self._settings.link)

        try:
            consume(make_app(self._settings.link), self._heartbeat.id, self._receive, on_ready)
        finally:
            log.exception("Celery stopped; this process ends, and will be replaced.")
            os._exit(1)

    def _receive(self, message: str) -> None:
        """On Celery's thread."""
        try:
            shard = Shard.model_validate_json(message)
        except ValidationError:
            log.warning("Dropped a message that is not a shard.")
            return
        if shard.id in self._seen:
            return
        self._seen[shard.id] = None
        if len(self._seen) > _SHARDS_REMEMBERED:
            self._seen.popitem(last=False)
        self._held[shard.id], lapses = shard.drive, self._pulse.lapses
        if shard.jobs and self._pulse.now < shard.expires_at:
            asyncio.run_coroutine_threadsafe(self._start(shard, lapses), self._loop)
        else:
            del self._held[shard.id]

    async def _start(self, shard: Shard, lapses: int) -> None:
        if shard.drive not in self._set_ups:
            self._set_ups[shard.drive] = SetUp(shard.spec, self._settings.permissions)
        try:
            plan = await self._set_ups[shard.drive].plan_for(shard, lambda: self._goes_on(shard.drive))
            self._check_lease()
            if plan and lapses == self._lapses and not self._drain_began_at:
                self._session(shard, plan).start(shard)
            else:
                del self._held[shard.id]
        except Exception as error:
            self._refuse(shard, error)

    def _goes_on(self, drive_id: str) -> bool:
        drive = self._pulse.drives.get(drive_id)
        return bool(drive and not drive.stop and not self._drain_began_at)

    def _refuse(self, shard: Shard, error: Exception) -> None:
        log.warning("Refused run %s: %s", shard.run_id, error)
        why = str(error) if isinstance(error, InputError) else f"{type(error).__name__} in its set-up"
        name = self._heartbeat.id
        report = Report(drive=shard.drive, worker=name, source="", refusal=why, refused_shard=shard.id)
        self._post(shard.run_id, report, [shard.id])

    def _session(self, shard: Shard, plan: Plan) -> Session:
        session = next((s for s in self._sessions if s.drive == shard.drive and not s.abandoned), None)
        if session is None:
            session = Session(
                shard, plan, self._gateway, self._client, self._check_lease, self._shard_finished
            )
            self._sessions.append(session)
        return session

    def _check_lease(self) -> None:
        """After being frozen or cut off, this worker's cases belong to others, and must not be paid twice."""
        if not self._pulse.lease_holds or self._lapses != self._pulse.lapses:
            self._lapses = self._pulse.lapses
            for session in self._sessions:
                session.abandon("this worker lost touch with Redis")

    def _tend(self) -> None:
        self._check_lease()
        now = time.monotonic()
        for session in self._sessions:
            if drive := self._pulse.drives.get(session.drive):
                session.heard_at = now
                if drive.stop:
                    session.caller.brake.pull(drive.stop, GRACE_S if drive.hurry else None)
            elif now - session.heard_at > FRESH_S:
                session.abandon("the scheduler is gone")
            if self._drain_began_at and now - self._drain_began_at > DRAIN_S:
                session.abandon("this worker is shutting down")
        self._sessions = [session for session in self._sessions if not (session.abandoned and session.idle)]
        for drive_id in self._set_ups.keys() - self._pulse.drives.keys() - set(self._held.copy().values()):
            if self._set_ups[drive_id].hung:
                self._drain()
            elif not self._set_ups[drive_id].under_way:
                del self._set_ups[drive_id]
        self._describe()

    def _describe(self) -> None:
        lanes, setting_up = self._gateway.lanes, f"{self._heartbeat.id} to set up"
        waits = {drive: setting_up for drive, set_up in self._set_ups.items() if set_up.under_way}
        news = {
            "state": "draining" if self._drain_began_at else "working",
            "in_flight": sum(lane.in_flight for lane in lanes.values()),
            "waiting_for": waits | {s.drive: self._gateway.waiting_for(s.caller) for s in self._sessions},
            "limits": self._limit_watch.sample(lanes),
        }
        self._pulse.describe(self._heartbeat.model_copy(update=news))

    def _post(self, run_id: str, report: Report, finished: list[str]) -> None:
        self._outbox.append((reports_key(run_id), compact_json(report), finished))

    async def _report(self) -> None:
        for session in self._sessions:
            if news := session.take_news(self._heartbeat.id):
                self._post(session.run_id, *news)
        if not (sending := self._outbox[:]):
            return
        steps = self._client.pipeline(transaction=False)
        for key, report, _ in sending:
            steps.rpush(key, report).expire(key, TRANSIT_TTL_S)
        try:
            await steps.execute()
        except TROUBLE:
            return  # and try again: a report that arrives twice counts once
        del self._outbox[: len(sending)]
        # Only now, so that a shard is either on the heartbeat or has its results in Redis.
        for _, _, finished in sending:
            for shard_id in finished:
                del self._held[shard_id]

    def _drain(self) -> None:
        if not self._drain_began_at:
            log.info("%s is finishing the cases that it holds.", self._heartbeat.id)
            self._drain_began_at = time.monotonic()

    def _is_drained(self) -> bool:
        began_at = self._drain_began_at
        return began_at is not None and (not self._held or time.monotonic() - began_at > DRAIN_S + LEASE_S)

    async def _leave(self) -> None:
        await self._gateway.close()
        self._pulse.describe(self._heartbeat.model_copy(update={"state": "left"}))
        try:
            self._pulse.beat()
            await self._client.delete(*worker_keys(self._heartbeat.id))
        except TROUBLE:
            return  # the lease runs out by itself
