"""What a run would call and cost, found by running the engine with a caller that sends nothing."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import orjson

from ...schemas.base import draw
from ...schemas.errors import CallFailed
from ...schemas.reply import Reply, Tokens
from ...schemas.summary import Usage
from ...schemas.trial import Score
from ...workers.calls.cache import DiskCache
from ...workers.calls.caller import Call, Caller
from ...workers.calls.gateway import Gateway
from ...workers.calls.meter import count_paid, count_reused
from ...workers.checks.weighted import Weighted
from ...workers.engine import Engine
from ...workers.judges.judged import Judged
from ...workers.judges.similarity import Similarity
from ...workers.limiter.ledger import LocalLedger
from ...workers.providers.api import output_cap
from ...workers.providers.model import LanguageModel
from ...workers.scorer import Subject
from ...workers.steps import Step
from ..aggregator.groups import GroupKey
from ..aggregator.usage import total_usage
from .auditing import audit_orders, place
from .preparing import Prepared

BYTES_PER_TOKEN = 4
ANSWER_TOKENS, VERDICT_TOKENS = 300, 100
_OUTPUT_TOKENS = {"target": ANSWER_TOKENS, "embedding": 0}
_UNASKED = "(not asked)"


class _DryCaller(Caller):
    async def call(self, call: Call) -> Reply:
        row = self.meter.row(call.role, call.name, call.service.name)
        if call.service.identity and (reply := await self.cached(call.key, call)):
            count_reused(row, reply)
            return reply.model_copy(update={"messages": None})  # its tool calls would run the user's code
        guess = _OUTPUT_TOKENS.get(call.role, VERDICT_TOKENS)
        output = min(guess, output_cap(call.body) or guess)
        tokens = Tokens(input=len(orjson.dumps(call.body)) // BYTES_PER_TOKEN, output=output)
        cost_usd = call.service.cost(tokens) if isinstance(call.service, LanguageModel) else None
        count_paid(row, Reply(tokens=tokens, cost_usd=cost_usd))
        if call.role != "target":
            raise CallFailed(_UNASKED)
        return Reply(text=call.name.ljust(output * BYTES_PER_TOKEN, "x"), model=_UNASKED)


class _DryEngine(Engine):
    audited: frozenset[str] = frozenset()
    """The scorers whose sample holds the case in hand."""

    async def measure(self, step: Step, subject: Subject) -> Score:
        """Checks run only to see which judges they would rule out. The user's code does not run."""
        if isinstance(step.scorer, Weighted):
            for member in step.scorer.members.values():
                with suppress(CallFailed):
                    await self.measure(step._replace(scorer=member.scorer), subject)
        real_check = not step.scorer.waits and subject.output.model != _UNASKED
        if not (real_check or isinstance(step.scorer, Judged | Similarity)):
            return Score.of(True, _UNASKED)
        score = await super().measure(step, subject)
        if step.name in self.audited and score.tier == "cheap":
            await super().measure(step, replace(subject, strong=True))
        return score


async def estimate(prepared: Prepared, home: Path) -> Usage:
    """Assumes that unseen answers pass their checks and that the cheap judge is sure of them."""
    gateway = Gateway(DiskCache(home), LocalLedger())
    caller = _DryCaller(gateway, prepared.plan.spec)
    engine = _DryEngine(prepared.plan, caller)
    results, settings = prepared.store.results(prepared.run), prepared.plan.spec.suite.judges.auditing
    place(results, audit_orders(results))
    shares: dict[GroupKey, float] = {}
    if settings:
        sizes = Counter[GroupKey]()
        for table in results.tables():
            sizes.update({(table.dataset, scorer): len(table.rows) for scorer in table.judged})
        shares = {key: settings.sample_size(size) / size for key, size in sizes.items()}
    try:
        for job in results.jobs():
            lot = draw("audit", job.case.id) if shares else 1
            engine.audited = frozenset(
                key[1] for key, share in shares.items() if key[0] == job.dataset and lot < share
            )
            await engine.evaluate(job)
    finally:
        await gateway.close()
    return total_usage(caller.meter.rows)
