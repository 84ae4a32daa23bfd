"""The one path of every call: cache, limiter, provider, retry, usage."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass

import orjson
from pydantic import ValidationError

from ...schemas.base import Json, compact_json, digest
from ...schemas.errors import CallFailed, InputError, RunStopped
from ...schemas.reply import Reply
from ...schemas.run import RunSpec
from ...schemas.usage import Role, Spend
from ..limiter.lane import Permit
from ..providers.failures import RateLimited, Unavailable
from .brake import Brake
from .gateway import Gateway
from .meter import Meter, count_paid, count_reused
from .retries import Attempts, Health, TimedOut
from .service import Service

ASKS = 2  # of a judge whose reply cannot be read
timed: ContextVar[bool] = ContextVar("evalfleet_timed", default=False)
"""Whether the case in hand is scored on its latency, which a reply from a batch does not have."""


class Unreadable(CallFailed):
    def __init__(self, problem: str, reply: Reply) -> None:
        super().__init__(problem)
        self.reply = reply


@dataclass(slots=True)
class Call:
    service: Service
    body: Json
    role: Role
    name: str
    """The target or scorer that pays."""
    repeat: int
    accept: Callable[[Reply], object] | None = None
    """Raises Unreadable for a reply that must not be kept."""

    @property
    def key(self) -> str:
        return digest([self.service.identity, self.body, self.repeat])


class Caller:
    """Makes the calls of one run in one process."""

    def __init__(self, gateway: Gateway, spec: RunSpec) -> None:
        self.gateway = gateway
        self.meter = Meter()
        self.spent_before = 0.0
        """By those who drove the run earlier."""
        self.brake = Brake()
        self.brake.on_pull.append(self._leave_queues)
        self._spec = spec
        self._ttl_s = spec.suite.cache_days * 86_400
        self._health: defaultdict[str, Health] = defaultdict(Health)

    async def call(self, call: Call) -> Reply:
        """Raises CallFailed, or RunStopped once the run is stopping."""
        row = self.meter.row(call.role, call.name, call.service.name)
        if self._spec.cached_only and call.role == "target":
            if not (reply := call.service.identity and await self.cached(call.key, call)):
                raise CallFailed("not in the cache")
            count_reused(row, reply)
            return reply
        if call.service.identity is None:
            return await self._ask(call, row)
        key, in_flight = call.key, self.gateway.in_flight
        while leader := in_flight.get(key):
            async with self.brake.deadline(None):  # the leader may be another run's, which goes on
                shared = await asyncio.shield(leader)
            if isinstance(shared, CallFailed):
                raise shared
            if isinstance(shared, Reply) and self._is_fresh(call, shared):
                count_reused(row, shared)
                return shared
        leader = in_flight[key] = asyncio.get_running_loop().create_future()
        outcome = None  # tells followers, who may belong to another run, to try for themselves
        try:
            outcome = await self._cached_or_asked(key, call, row)
            return outcome
        except CallFailed as error:
            outcome = error
            raise
        finally:
            del in_flight[key]
            leader.set_result(outcome)

    async def _cached_or_asked(self, key: str, call: Call, row: Spend) -> Reply:
        if reply := await self.cached(key, call):
            count_reused(row, reply)
            return reply
        reply = await self._ask(call, row)
        self._keep(key, reply)
        return reply

    def _keep(self, key: str, reply: Reply) -> None:
        if self._spec.use_cache:
            self.gateway.cache.put(key, compact_json(reply).encode(), self._ttl_s)

    async def cached(self, key: str, call: Call) -> Reply | None:
        if self._spec.use_cache and (entry := await self.gateway.cache.get(key)):
            with suppress(ValidationError, Unreadable):
                reply = Reply.model_validate_json(entry)
                if call.accept:
                    call.accept(reply)
                if time.time() - reply.received_at < self._ttl_s and self._is_fresh(call, reply):
                    return reply
        return None

    def _is_fresh(self, call: Call, reply: Reply) -> bool:
        """By time and not by deleting, since each worker's disk may hold a copy of an old reply."""
        if call.role != "target":
            return True
        untimed = reply.latency_s is None and timed.get()
        return not untimed and reply.received_at >= self._spec.fresh_since.get(call.name, 0)

    async def _ask(self, call: Call, row: Spend, asks_left: int = ASKS) -> Reply:
        try:
            reply = await self._send_with_retries(call, row)
        except RunStopped as stop:
            if self.brake.reason is None:
                self.brake.pull(str(stop))
            raise
        count_paid(row, reply)
        if self._spec.budget_usd is not None:
            self.note_spend()
            if reply.cost_usd is None and reply.metered:
                self.stop_spending(f"the budget cannot be kept: {call.service.name} reports no usage")
        try:
            if call.accept:
                call.accept(reply)
        except Unreadable:
            if asks_left == 1:
                raise
            return await self._ask(call, row, asks_left - 1)
        return reply

    async def _send_with_retries(self, call: Call, row: Spend) -> Reply:
        self.brake.check()
        encoded = orjson.dumps(call.body)
        attempts, health = Attempts(call.service.settings.retries), self._health[call.service.name]
        while True:
            try:
                reply = await self._send(call, encoded, row)
            except CallFailed as error:
                backoff_s = attempts.backoff_after(error)
                health.failed(error, for_good=backoff_s is None)
                if backoff_s is None:
                    raise
                row.rate_limited += isinstance(error, RateLimited)
                row.retries += 1
                await self.brake.sleep(backoff_s)
            else:
                health.worked()
                reply.attempts = attempts.made + 1
                return reply

    async def _send(self, call: Call, encoded: bytes, row: Spend) -> Reply:
        service = call.service
        lane = self.gateway.lane(service.quota)
        if not service.is_warm:  # after the limiter, it would make paced calls leave in a bunch
            await self._warm_up(service)
        queued_at = time.monotonic()
        permit = Permit(self, service, call.body, len(encoded))
        try:
            await lane.admit(permit)
            row.limiter_wait_s += time.monotonic() - queued_at
            if not service.is_warm:  # its relay died meanwhile
                await self._warm_up(service)
            await self.last_check()
            started_at = time.monotonic()
            async with self.brake.deadline(service.settings.timeout_s):
                reply = await service.send(call.body, encoded)
            reply.latency_s, reply.received_at = round(time.monotonic() - started_at, 4), time.time()
            lane.answered(permit, reply)
            return reply
        except RateLimited as error:
            lane.refused(error.retry_after_s, error.limits)
            raise
        except Unavailable as error:
            lane.window.failed(overloaded=error.overloaded, in_flight=lane.in_flight)
            raise
        except TimeoutError:
            lane.window.too_slow(permit.admitted_at)
            raise TimedOut(
                f"{service.name}: no whole reply within {service.settings.timeout_s:g} s"
            ) from None
        finally:
            lane.release(permit)

    async def _warm_up(self, service: Service) -> None:
        try:
            async with self.brake.deadline(None):
                await service.warm_up()
        except InputError as error:  # a key that was not asked for up front
            raise RunStopped(f"{service.name}: {error}") from None
        self.brake.check()

    async def last_check(self) -> None:
        """Right before money is spent."""
        budget = self._spec.budget_usd
        if budget is not None and self.spent_before + await self.spent_now() >= budget:
            self.stop_spending(f"the budget of ${budget:g} is spent; resume with a larger --budget")

    def stop_spending(self, reason: str) -> None:
        """Calls in flight are paid for, so they finish."""
        self.brake.pull(reason, None, over_budget=True)

    async def spent_now(self) -> float:
        """Since the run was started or resumed, by everyone."""
        return self.meter.cost_usd

    def note_spend(self) -> None:
        """Tell the others, if there are any, that the meter has moved."""

    def _leave_queues(self) -> None:
        for lane in self.gateway.lanes.values():
            lane.dismiss(self)
