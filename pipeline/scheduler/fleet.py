"""Runs the engine on Celery workers. Redis may lose anything at any moment."""

import asyncio
import logging
import secrets
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from itertools import product

from kombu.exceptions import KombuError
from pydantic import ValidationError

from ...schemas.base import compact_json
from ...schemas.fleet import BEAT_S, FRESH_S, LEASE_S, Drive, Heartbeat, Report, Shard
from ...schemas.run import Progress, Run
from ...schemas.work import Delivery, Job
from ...workers.calls.brake import GRACE_S
from ...workers.fleet import link
from ...workers.fleet.celery_app import make_app, publish
from .dispatch import Dispatch, Parcel, killed

_POLL_S = 0.1
_REPORTS_PER_POLL = 200
_FORGET_AFTER_S = 60
_SHORT_WAIT_S = 10
"""Workers that are there but unfit will not get better, and a run that is stopping must end soon."""
log = logging.getLogger(__name__)


class Fleet:
    def __init__(self, run: Run, url: str, wait_s: float) -> None:
        self._link = link.Link(url)
        self._link.check()
        self._client, self._app = self._link.async_client(), make_app(self._link)
        self._run, self._spec, self._wait_s = run, run.spec.to_json(), wait_s
        self._drive = Drive(id=secrets.token_hex(8), run_id=run.id, suite=run.spec.suite.name)
        self._slots = list(product(run.spec.targets, range(run.spec.suite.repeats)))
        self._workers: dict[str, Heartbeat] = {}
        self._refusals: dict[str, str] = {}
        self._costs: dict[str, float] = {}
        self._spent_before: float | None = None
        self._now = self._beat_at = self._lost_at = 0.0
        self._trouble = ""
        self._given_up = self.over_budget = False

    @property
    def stop_reason(self) -> str | None:
        return self._drive.stop

    async def start(self) -> AsyncIterator[list[Delivery]]:
        """A killed scheduler's shards may still be running. They end first, so that nothing is paid twice."""
        earlier: set[str] = set()
        with suppress(*link.TROUBLE):
            now = link.seconds(await self._client.time())
            for drive in link.presences(Drive, await self._client.hgetall(link.DRIVES)).values():
                if now - drive.at > _FORGET_AFTER_S:
                    await self._client.hdel(link.DRIVES, drive.id)
                elif drive.run_id == self._run.id:
                    earlier.add(drive.id)
                    drive.stop, drive.hurry = "the run was resumed", True
                    await self._client.hset(link.DRIVES, drive.id, drive.model_dump_json())
        deadline = time.monotonic() + GRACE_S + LEASE_S
        while True:
            reports, complete = await self._poll(beat=True, wait=False)
            yield [*reports]
            busy = any(earlier.intersection(worker.shards.values()) for worker in self._alive())
            if self._trouble or (complete and not busy) or time.monotonic() > deadline:
                return
            await asyncio.sleep(_POLL_S)

    async def work(self, jobs: Iterator[Job], count: int, spent_usd: float) -> AsyncIterator[list[Delivery]]:
        if self._spent_before is None:
            self._spent_before = spent_usd
        dispatch, served_at = Dispatch(jobs, count, self._run.spec.trials_per_case), time.monotonic()
        complete = False
        while not (dispatch.finished or self._given_up or (self.stop_reason and not dispatch.out)):
            beat = time.monotonic() - self._beat_at > BEAT_S / 2
            reports, complete = await self._poll(beat=beat, wait=complete)
            self._take_in(reports, dispatch)
            # After Redis was away, workers need a moment to show that they are still there.
            if beat and complete and time.monotonic() - self._lost_at > FRESH_S:
                dispatch.reconcile(self._workers, self._now)
                self._drive.stop = self.stop_reason or dispatch.hopeless
            if not (self.stop_reason or self._trouble):
                await self._publish(list(dispatch.assign(self._fit(), self._now)))
            if deliveries := [*reports, *self._give_up(dispatch)]:
                yield deliveries
            if any(report.results for report in reports) or (dispatch.out and not self._lack()):
                served_at = time.monotonic()
            self._check_patience(time.monotonic() - served_at)
            await asyncio.sleep(_POLL_S if self._trouble else 0)

    def stop(self, reason: str) -> None:
        self._given_up = self.stop_reason is not None or bool(self._trouble)
        self._drive.stop, self._drive.hurry = self.stop_reason or reason, True

    def report(self, progress: Progress) -> None:
        waits = Counter(filter(None, (worker.waiting_for.get(self._drive.id) for worker in self._fit())))
        progress.waiting_for = self._lack() or next((wait for wait, _ in waits.most_common(1)), "")
        self._drive.progress = progress

    async def close(self) -> None:
        with suppress(*link.TROUBLE):
            steps = self._client.pipeline(transaction=False).hdel(link.DRIVES, self._drive.id)
            await steps.delete(link.purse_key(self._drive.id)).execute()
        await self._client.aclose()
        self._app.close()

    async def _poll(self, *, beat: bool, wait: bool) -> tuple[list[Report], bool]:
        """Reports, and whether those were all. They include every shard that the heartbeats have let go."""
        # No transaction: a full Redis would refuse it, and this is what makes room there.
        steps, key = self._client.pipeline(transaction=False), link.reports_key(self._run.id)
        if wait:
            steps.blpop([key], _POLL_S)
        steps.time()
        if beat:
            steps.hgetall(link.WORKERS)
        try:
            answers = await steps.lpop(key, _REPORTS_PER_POLL).execute()
        except link.TROUBLE as error:
            self._note_trouble(error)
            return [], False
        awaited = answers.pop(0) if wait else None
        redis_time, *heartbeats, rest = answers
        self._now = link.seconds(redis_time)
        if beat:
            self._trouble = ""  # unless the write that follows fails
            self._workers |= link.presences(Heartbeat, heartbeats[0])
            await self._beat()
        messages = [*(awaited[1:] if awaited else ()), *(rest or ())]
        return list(filter(None, map(_parsed, messages))), len(messages) < _REPORTS_PER_POLL

    async def _beat(self) -> None:
        self._beat_at, self._drive.at = time.monotonic(), self._now
        steps = self._client.pipeline(transaction=False)
        steps.hset(link.DRIVES, self._drive.id, self._drive.model_dump_json())
        if self._run.spec.budget_usd is not None:  # in case Redis has forgotten what dead workers spent
            for source, cost_usd in self._costs.items():
                steps.hsetnx(link.purse_key(self._drive.id), source, cost_usd)
        for name in [
            name for name, worker in self._workers.items() if self._now - worker.at > _FORGET_AFTER_S
        ]:
            del self._workers[name]
            steps.hdel(link.WORKERS, name).delete(*link.worker_keys(name))
        try:
            await steps.execute()
        except link.TROUBLE as error:
            self._note_trouble(error)

    def _note_trouble(self, error: Exception) -> None:
        self._trouble, self._lost_at = f"{self._link}: {error}", time.monotonic()

    def _take_in(self, reports: list[Report], dispatch: Dispatch) -> None:
        for report in reports:
            for result in report.results:
                dispatch.settle(result.position, result.revision)
            if report.drive != self._drive.id:
                continue
            self._costs[report.source] = sum(row.cost_usd for row in report.spend)
            if report.stop and not self.stop_reason:
                self._drive.stop, self._drive.hurry = report.stop, report.hurry
                self.over_budget = report.over_budget
            if report.refusal:
                self._refusals[report.worker] = report.refusal
                if parcel := dispatch.out.get(report.refused_shard):
                    dispatch.take_back(parcel)

    async def _publish(self, parcels: list[Parcel]) -> None:
        def send() -> None:
            for parcel in parcels:
                shard = Shard(
                    id=parcel.id,
                    drive=self._drive.id,
                    run_id=self._run.id,
                    spec=self._spec,
                    spent_usd=self._spent_before or 0,
                    expires_at=parcel.expires_at,
                    jobs=list(parcel.jobs.values()),
                )
                publish(self._app, parcel.worker, compact_json(shard))

        try:
            if parcels:
                await asyncio.to_thread(send)
        except (KombuError, *link.TROUBLE) as error:
            self._note_trouble(error)  # whether they arrived shows in the heartbeats

    def _give_up(self, dispatch: Dispatch) -> list[Delivery]:
        jobs, dispatch.given_up = dispatch.given_up, []
        return [Delivery(source="", results=[killed(job, self._slots) for job in jobs])] if jobs else []

    def _alive(self) -> list[Heartbeat]:
        return [worker for worker in self._workers.values() if worker.is_alive(self._now)]

    def _fit(self) -> list[Heartbeat]:
        version = link.code_version()
        return [
            worker
            for worker in self._alive()
            if worker.version == version and worker.id not in self._refusals
        ]

    def _lack(self) -> str:
        """What keeps the run from having any worker at all."""
        if self._trouble or self._fit():
            return self._trouble
        for worker in self._alive():
            other_version = f"it runs evalfleet {worker.version}, not {link.code_version()}"
            why = self._refusals.get(worker.id, other_version)
            return f"a worker that can take this run; {worker.id} cannot: {why}"
        return f"a worker: none is alive on {self._link}; start one with `evalfleet worker`"

    def _check_patience(self, unserved_s: float) -> None:
        all_unfit = not self._trouble and self._alive() and not self._fit()
        if unserved_s > (min(self._wait_s, _SHORT_WAIT_S) if all_unfit or self.stop_reason else self._wait_s):
            self._drive.stop = (
                self.stop_reason or f"waited {unserved_s:.0f} s for {self._lack() or 'a worker'}"
            )
            self._given_up = True


def _parsed(message: bytes) -> Report | None:
    try:
        return Report.model_validate_json(message)
    except ValidationError:
        log.warning("Dropped a message that is not a report; its cases will be sent again.")
        return None
