"""What a run would call and cost, found by running the engine with a caller that sends nothing."""

from collections.abc import Awaitable
from pathlib import Path

import orjson

from ...schemas.errors import CallFailed
from ...schemas.reply import Reply, Tokens
from ...schemas.summary import Usage
from ...schemas.trial import Score
from ...workers.calls.cache import DiskCache
from ...workers.calls.caller import Call, Caller
from ...workers.calls.gateway import Gateway
from ...workers.calls.meter import count_paid, count_reused
from ...workers.engine import Engine
from ...workers.judges.judged import Judged
from ...workers.limiter.ledger import LocalLedger
from ...workers.plan import Step
from ...workers.providers.api import output_cap
from ...workers.providers.model import LanguageModel
from ...workers.scorer import Subject
from ..aggregator.usage import total_usage
from .preparing import Prepared

BYTES_PER_TOKEN = 4
ANSWER_TOKENS, VERDICT_TOKENS = 300, 100
_UNASKED = "(not asked)"


class _DryCaller(Caller):
    async def call(self, call: Call) -> Reply:
        row = self.meter.row(call.role, call.name, call.service.name)
        if call.service.identity and (reply := await self.cached(call.key, call)):
            count_reused(row, reply)
            return reply
        guess = ANSWER_TOKENS if call.role == "target" else VERDICT_TOKENS
        output = min(guess, output_cap(call.body) or guess)
        tokens = Tokens(input=len(orjson.dumps(call.body)) // BYTES_PER_TOKEN, output=output)
        cost_usd = call.service.cost(tokens) if isinstance(call.service, LanguageModel) else None
        count_paid(row, Reply(tokens=tokens, cost_usd=cost_usd))
        if call.accept:
            raise CallFailed(_UNASKED)
        return Reply(text="x" * output * BYTES_PER_TOKEN, model=_UNASKED)


class _DryEngine(Engine):
    def measure(self, step: Step, subject: Subject) -> Awaitable[Score]:
        """Checks run only to see which judges they would rule out. The user's code does not run."""
        real_check = not step.scorer.waits and subject.output.model != _UNASKED
        return (
            super().measure(step, subject)
            if real_check or isinstance(step.scorer, Judged)
            else _assumed_pass()
        )


async def _assumed_pass() -> Score:
    return Score.of(True, _UNASKED)


async def estimate(prepared: Prepared, home: Path) -> Usage:
    """Assumes that unseen answers pass their checks and that the cheap judge is sure of them."""
    gateway = Gateway(DiskCache(home), LocalLedger())
    caller = _DryCaller(gateway, prepared.plan.spec)
    engine = _DryEngine(prepared.plan, caller)
    try:
        for job in prepared.store.results(prepared.run).jobs():
            await engine.evaluate(job)
    finally:
        await gateway.close()
    return total_usage(caller.meter.rows)
