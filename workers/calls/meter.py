"""Counts what one process spends on one run."""

from ...schemas.reply import Reply
from ...schemas.usage import Role, Spend


class Meter:
    def __init__(self) -> None:
        self._rows: dict[tuple[Role, str, str], Spend] = {}

    def row(self, role: Role, name: str, model: str) -> Spend:
        key = (role, name, model)
        return self._rows.get(key) or self._rows.setdefault(key, Spend(*key))

    @property
    def rows(self) -> list[Spend]:
        return list(self._rows.values())

    @property
    def cost_usd(self) -> float:
        return sum(row.cost_usd for row in self._rows.values())


def count_paid(row: Spend, reply: Reply) -> None:
    row.calls += 1
    row.cost_usd += reply.cost_usd or 0
    row.unpriced += reply.cost_usd is None
    if reply.latency_s:  # a reply that nobody timed must not pass for an instant one
        row.note_latency(reply.latency_s)
    if reply.tokens:
        row.input_tokens += reply.tokens.input
        row.output_tokens += reply.tokens.output
    _count_origin(row, reply)


def count_reused(row: Spend, reply: Reply) -> None:
    row.cached += 1
    row.saved_usd += reply.cost_usd or 0
    row.unpriced_cached += reply.cost_usd is None
    row.note_cached_at(reply.received_at)
    _count_origin(row, reply)


def _count_origin(row: Spend, reply: Reply) -> None:
    row.simulated += reply.simulated
    if reply.model and reply.model not in row.answered_as:
        row.answered_as.append(reply.model)
