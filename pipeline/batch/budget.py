"""What batched calls cost, and which of them a budget has room for."""

import math

import orjson

from ...schemas.errors import RunStopped
from ...schemas.reply import Tokens
from ...schemas.usage import merged
from ...schemas.work import Delivery
from ...workers.calls.meter import Meter, count_paid
from ...workers.providers.api import output_cap
from ...workers.providers.model import LanguageModel
from ..store.batches import Batch, Batches, Queued
from ..store.results import Results

PRICE_SHARE = 0.5
_BYTES_PER_TOKEN = 3  # on the dear side
_UNSEEN_OUTPUT_TOKENS = 4096
_OUTPUT_MARGIN = 2


class OverBudget(RunStopped):
    pass


def charge(results: Results, batches: Batches, batch: Batch) -> int:
    """Stores the batch's total, not an increment, so doing it twice counts once. Returns its replies."""
    meter = Meter()
    for role, name, reply in batches.replies(batch):
        reply.cost_usd = reply.cost_usd and reply.cost_usd * PRICE_SHARE
        count_paid(meter.row(role, name, batch.model), reply)
    results.save([Delivery(source=f"batch-{batch.token}", spend=meter.rows)])
    return sum(row.calls for row in meter.rows)


class Allowance:
    """A batch cannot be stopped when the money runs out, so its calls reserve theirs beforehand."""

    def __init__(self, results: Results, batches: Batches, model: LanguageModel) -> None:
        spent = merged(results.spend())
        self._model, self._budget_usd = model, results.run.spec.budget_usd
        self._left_usd = math.inf
        if self._budget_usd is not None:
            if any(row.unpriced for row in spent if row.model == model.name):
                raise OverBudget(f"the budget cannot be kept: {model.name} reports no usage")
            self._left_usd = self._budget_usd - sum(row.cost_usd for row in spent) - batches.reserved_usd
        self._mean_output = {
            (row.role, row.name): row.output_tokens / row.calls
            for row in spent
            if row.model == model.name and row.calls
        }

    def reserve(self, call: Queued) -> float | None:
        """None if there is no room for it."""
        if self._budget_usd is None:
            return 0
        mean = self._mean_output.get((call.role, call.name))
        output = _UNSEEN_OUTPUT_TOKENS if mean is None else math.ceil(mean * _OUTPUT_MARGIN)
        cap = output_cap(orjson.loads(call.body)) or output
        tokens = Tokens(input=len(call.body) // _BYTES_PER_TOKEN, output=min(output, cap))
        usd = (self._model.cost(tokens) or 0) * PRICE_SHARE
        if usd > self._left_usd:
            return None
        self._left_usd -= usd
        return usd
