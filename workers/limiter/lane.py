"""One process's queue of calls for one quota."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from ...schemas.base import Json
from ...schemas.errors import RunStopped
from ...schemas.reply import Reply, Tokens
from ..calls.service import Service
from .ledger import Ledger, Seconds
from .pace import AIM, FIRST_PACE, View, after_refusal, pace_earned, rates
from .slots import Slots
from .window import Window

_HORIZON_S = 0.05  # book no further ahead than this, so that processes take turns
_STALE_S = 0.02


@dataclass(slots=True, eq=False)
class Permit:
    run: object
    service: Service
    body: Json
    size: int
    booked: Seconds = field(default_factory=dict)
    admitted_at: float = 0
    turn: asyncio.Future[None] = field(default_factory=lambda: asyncio.get_running_loop().create_future())


@dataclass
class _Forecast:
    """A call is booked on a guess of its tokens, and settled once they are known."""

    input_per_byte: float = 0.3
    output: float = 200
    seen: int = 0

    def tokens(self, size: int) -> Tokens:
        return Tokens(input=round(size * self.input_per_byte), output=round(self.output))

    def learn(self, size: int, tokens: Tokens) -> None:
        self.seen += 1
        weight = 1 / min(self.seen, 30)
        self.input_per_byte += weight * (tokens.input / size - self.input_per_byte)
        self.output += weight * (tokens.output - self.output)


class Lane:
    """Admits calls evenly, one run after another in turn, as the limits and the window allow."""

    def __init__(self, quota: str, ledger: Ledger, slots: Slots, ceiling: int) -> None:
        self.window = Window(ceiling)
        self.in_flight = 0
        self.view = View()
        self.used: defaultdict[str, float] = defaultdict(float)
        """Seconds of each limit's capacity that this process has taken."""
        self.limits: dict[str, float] = {}
        """What that capacity is, per minute."""
        self._quota, self._ledger, self._slots = quota, ledger, slots
        self._queues: dict[object, deque[Permit]] = {}
        self._batch: deque[Permit] = deque()
        self._forecasts: defaultdict[str, _Forecast] = defaultdict(_Forecast)
        self._corrections: defaultdict[str, float] = defaultdict(float)
        self._earned = 0
        self._viewed_at = self._paused_until = self._paced_until = 0.0
        self._limited = False
        self._news_limits: dict[str, float] = {}
        self._news_pause_s = 0.0
        self._wake, self._has_news = asyncio.Event(), asyncio.Event()
        self._tasks = [asyncio.create_task(self._keep(work)) for work in (self._dispatch, self._share_news)]

    async def admit(self, permit: Permit) -> None:
        """Wait until the call may start, or its run is dismissed. Always follow with `release`."""
        self._queues.setdefault(permit.run, deque()).append(permit)
        self._wake.set()
        await permit.turn

    def release(self, permit: Permit) -> None:
        if permit.admitted_at:
            self.in_flight -= 1
            self._slots.release()
            self._wake.set()

    def dismiss(self, run: object) -> None:
        for permit in (*self._queues.pop(run, ()), *self._batch):
            if permit.run is run and not permit.turn.done():
                permit.turn.set_result(None)

    def answered(self, permit: Permit, reply: Reply) -> None:
        latency_s = reply.latency_s or 0
        self._earned += pace_earned(latency_s)
        self._learn(reply.limits)
        # A server with no limits queues what it cannot serve, so its latency is our only signal.
        patience = permit.service.settings.timeout_s
        self.window.answered(brisk=self._limited or latency_s < patience / 6)
        if not self._limited and latency_s > patience / 3:
            self.window.too_slow(permit.admitted_at)
        if reply.tokens and (self._limited or reply.limits):
            self._forecasts[permit.service.name].learn(permit.size, reply.tokens)
            for kind, seconds in self._seconds(permit, reply.tokens).items():
                if kind.endswith("tokens"):
                    self._corrections[kind] += seconds - permit.booked.get(kind, 0)

    def refused(self, retry_after_s: float, limits: dict[str, float]) -> None:
        self._learn(limits)
        self._paused_until = max(self._paused_until, time.monotonic() + retry_after_s)
        self._news_pause_s = max(self._news_pause_s, retry_after_s)
        self._has_news.set()

    def waiting_for(self, run: object) -> str:
        now = time.monotonic()
        waiting = self._queues.get(run) or [permit for permit in self._batch if permit.run is run]
        if waiting and now < self._paused_until:
            return f"{waiting[0].service.name}: paused for {self._paused_until - now:.0f} s after a 429"
        if waiting and self._limited and now < self._paced_until + 1:
            return f"{waiting[0].service.name}: its rate limit"
        return f"{waiting[0].service.name}: {self.in_flight} calls in flight" if waiting else ""

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _keep(self, work: Callable[[], Awaitable[None]]) -> None:
        """A fault here must fail the waiting calls, not leave them waiting for ever."""
        while True:
            try:
                await work()
            except Exception as error:
                for queue in (self._batch, *self._queues.values()):
                    for permit in queue:
                        if not permit.turn.done():
                            permit.turn.set_exception(RunStopped(f"the limiter failed: {error!r}"))

    async def _dispatch(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            while self._queues and self.in_flight < self.window.size:
                if (pause_s := self._paused_until - time.monotonic()) > 0:
                    await asyncio.sleep(pause_s)
                elif time.monotonic() - self._viewed_at > 1 or self._earned > self.view.earned:
                    await self._book([])
                else:
                    await self._admit_batch()
            if self._corrections:
                await self._book([])

    async def _admit_batch(self) -> None:
        self._fill_batch()
        if self._batch:
            service = self._batch[0].service
            per_second = rates(self.view, service.limits, service.settings)
            self.limits = {kind: rate * 60 / AIM for kind, rate in per_second.items() if kind != "pace"}
        delays = await self._book([permit.booked for permit in self._batch])
        booked_at = time.monotonic()
        for delay in delays:
            if (wait_s := booked_at + delay - time.monotonic()) > 0.001:
                self._paced_until = booked_at + delay
                await asyncio.sleep(wait_s)
                if wait_s > _STALE_S:
                    await self._book([])  # another worker may have been refused meanwhile
            await self._slots.acquire()
            if time.monotonic() < self._paused_until or self.in_flight >= self.window.size:
                self._slots.release()
                break
            if (permit := self._batch.popleft()).turn.done():
                self._slots.release()
                continue
            self.in_flight += 1
            for kind, seconds in permit.booked.items():
                self.used[kind] += seconds
            permit.admitted_at = time.monotonic()
            permit.turn.set_result(None)
        while self._batch:
            if not (permit := self._batch.pop()).turn.done():
                self._queues.setdefault(permit.run, deque()).appendleft(permit)

    def _fill_batch(self) -> None:
        ahead_s = 0.0
        while self._queues and ahead_s < _HORIZON_S and self.in_flight + len(self._batch) < self.window.size:
            run = next(iter(self._queues))
            queue = self._queues.pop(run)
            permit = queue.popleft()
            if queue:
                self._queues[run] = queue  # to the back
            if not permit.turn.done():
                self._note_limited(bool(permit.service.limits))
                permit.booked = self._seconds(
                    permit, self._forecasts[permit.service.name].tokens(permit.size)
                )
                ahead_s += max(permit.booked.values(), default=0)
                self._batch.append(permit)

    def _seconds(self, permit: Permit, tokens: Tokens) -> Seconds:
        per_second = rates(self.view, permit.service.limits, permit.service.settings)
        charge = permit.service.charge(permit.body, tokens) | {"pace": 1}
        return {kind: charge[kind] / rate for kind, rate in per_second.items() if kind in charge}

    async def _book(self, calls: list[Seconds]) -> list[float]:
        corrections, self._corrections = self._corrections, defaultdict(float)
        earned, self._earned = self._earned, 0
        if earned and not (self.view.earned or self._limited):
            corrections["pace"] -= 1 / FIRST_PACE  # the first answer ends the wait that the first pace set
        self.view, delays = await self._ledger.book(self._quota, calls, corrections, earned)
        self._viewed_at = time.monotonic()
        self._note_limited(bool(self.view.knowledge.limits))
        for kind, seconds in corrections.items():
            self.used[kind] += seconds
        if self.view.pause_s:
            self._paused_until = max(self._paused_until, self._viewed_at + self.view.pause_s)
        return delays

    def _note_limited(self, limited: bool) -> None:
        if limited and not self._limited:
            self._limited = True
            self.window.open()

    def _learn(self, limits: dict[str, float]) -> None:
        if limits and limits != self.view.knowledge.limits:
            self._news_limits = limits
            self._has_news.set()

    async def _share_news(self) -> None:
        while True:
            await self._has_news.wait()
            self._has_news.clear()
            limits, self._news_limits = self._news_limits, {}
            pause_s, self._news_pause_s = self._news_pause_s, 0
            while not await self._amend(limits, pause_s):
                pass

    async def _amend(self, limits: dict[str, float], pause_s: float) -> bool:
        await self._book([])
        old = new = self.view.knowledge
        if pause_s:
            new = after_refusal(self.view, pause_s, limits_known=self._limited or bool(limits))
        if limits and limits != old.limits:
            new = replace(new, limits=limits, pace=new.pace if old.limits else 0)
        if new != old and not await self._ledger.amend(self._quota, old, new):
            return False
        self.view = replace(self.view, knowledge=new)
        return True
