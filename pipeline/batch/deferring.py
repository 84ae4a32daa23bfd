"""The engine, with a caller that notes a request for the next batch in place of sending it.

A case that waits comes back with a passing error. It is stored like any other, so its finished outputs
and verdicts are not worked out again.
"""

from collections import Counter
from contextvars import ContextVar
from dataclasses import dataclass, field, fields

import orjson

from ...schemas.base import digest
from ...schemas.errors import CallFailed
from ...schemas.reply import Reply
from ...schemas.run import RunSpec
from ...schemas.trial import Output
from ...schemas.usage import Spend
from ...schemas.work import Job, Result
from ...workers.calls.caller import ASKS, Call, Caller, Unreadable, timed
from ...workers.calls.gateway import Gateway
from ...workers.calls.meter import count_reused
from ...workers.engine import Engine
from ...workers.plan import Plan
from ...workers.providers.embeddings import EmbeddingModel
from ...workers.providers.model import LanguageModel
from ...workers.targets.prompted import Prompted
from ...workers.targets.target import Target
from ..store.batches import Batches, Held

WAITING = "this call waits for a batch"


@dataclass
class _Visit:
    """One evaluation of a case."""

    position: int
    deferred: bool = False
    asked: Counter[tuple[str, str]] = field(default_factory=Counter)


@dataclass
class _Answering:
    """A target's work on one trial, which starts from the top if it is deferred."""

    repeatable: bool
    calls: int = 0

    @property
    def may_wait(self) -> bool:
        return not timed.get() and (self.repeatable or self.calls == 1)


class _SecondAsk(Call):
    """After a reply from a batch that could not be read."""


_visit: ContextVar[_Visit] = ContextVar("visit")
_answering: ContextVar[_Answering | None] = ContextVar("answering", default=None)


class DeferringCaller(Caller):
    def __init__(self, gateway: Gateway, spec: RunSpec, batches: Batches) -> None:
        super().__init__(gateway, spec)
        self._batches = batches

    async def call(self, call: Call) -> Reply:
        if answering := _answering.get():
            answering.calls += 1
        if not isinstance(call.service, LanguageModel) or (self._spec.cached_only and call.role == "target"):
            return await super().call(call)
        key, visit = call.key, _visit.get()
        visit.asked[key, call.name] += 1
        use = digest([visit.position, key, call.name, visit.asked[key, call.name]])[:24]
        held = self._batches.held(key)
        try:
            reply = self._replayed(key, call, held) if held else await self.cached(key, call)
        except Unreadable:
            if held and held.error:
                raise
            reply, call = None, _SecondAsk(*(getattr(call, part.name) for part in fields(call)))
        if reply:
            if not self._batches.is_used(use):
                self._batches.note_use(use)
                count_reused(self.meter.row(call.role, call.name, call.service.name), reply)
            return reply
        may_wait = not isinstance(call.service, EmbeddingModel) and (not answering or answering.may_wait)
        if may_wait and (not held or held.state in ("queued", "sent")):
            if not held:
                self._batches.queue(key, call.service.name, call.role, call.name, orjson.dumps(call.body))
                self._batches.note_use(use)  # it is counted when its batch is
            visit.deferred = True
            raise CallFailed(WAITING, transient=True)
        self._batches.note_use(use)
        return await self._live(key, call)

    def _replayed(self, key: str, call: Call, held: Held) -> Reply | None:
        reply = held.reply
        if held.error:
            raise Unreadable(held.error, reply) if reply else CallFailed(held.error)
        if reply is None or held.state == "sent":
            return None
        if held.state == "batched":
            if call.accept:
                call.accept(reply)
            if call.role == "target":
                reply = reply.model_copy(update={"latency_s": None})
            self._keep(key, reply)
        return reply

    async def _live(self, key: str, call: Call) -> Reply:
        try:
            reply = await super().call(call)
        except CallFailed as error:
            if not error.transient:
                self._batches.keep_asked(
                    key, error.reply if isinstance(error, Unreadable) else None, str(error)
                )
            raise
        self._batches.keep_asked(key, reply)
        return reply

    async def _ask(self, call: Call, row: Spend, asks_left: int = ASKS) -> Reply:
        return await super()._ask(call, row, min(asks_left, ASKS - isinstance(call, _SecondAsk)))


class DeferringEngine(Engine):
    def __init__(self, plan: Plan, caller: DeferringCaller) -> None:
        super().__init__(plan, caller)
        self.deferred: list[int] = []
        """The positions of the cases that wait."""
        self.finished = 0
        self.revisiting = False
        """Whether the cases are back from a wait, and not for another try at their errors."""

    async def evaluate(self, job: Job) -> Result:
        _visit.set(visit := _Visit(job.position))  # each job has a task, and so a context, of its own
        result = await super().evaluate(job)
        if visit.deferred:
            self.deferred.append(job.position)
        else:
            self.finished += 1
        return result

    async def _answer(self, job: Job, target: str, repeat: int) -> Output:
        for trial in job.known if self.revisiting else ():
            if (trial.target, trial.repeat) == (target, repeat) and not trial.output.transient:
                return trial.output
        token = _answering.set(_Answering(_is_repeatable(self.plan.targets[target])))
        try:
            return await super()._answer(job, target, repeat)
        finally:
            _answering.reset(token)


def _is_repeatable(target: Target) -> bool:
    """Whether a trial can start again without running any of the user's code twice."""
    return isinstance(target, Prompted) and all(
        tool.stands_in or not tool.function or target.recordings for tool in target.tools.values()
    )
