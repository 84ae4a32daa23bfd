"""Takes one model's queued calls to its provider, and brings the replies back to the store."""

import logging
import secrets
import time
from collections import Counter
from contextlib import aclosing, suppress
from tempfile import TemporaryFile
from typing import IO

from ...schemas.errors import CallFailed, RunStopped
from ...schemas.reply import Reply
from ...workers.providers.failures import RateLimited
from ...workers.providers.model import LanguageModel
from ..store.batches import Batch, Batches
from ..store.results import Results
from .anthropic_api import AnthropicBatches
from .api import BatchApi, NotThere, Status, Undecided, custom_id
from .budget import Allowance, charge
from .openai_api import OpenAIBatches

LANDING_S = 30
"""How long a submission that had no answer may take to show in the provider's list."""
_LOST_SUBMISSIONS = _DELETION_TRIES = 3
_REPLIES_PER_WRITE = 200
_APIS: dict[str, type[BatchApi]] = {"openai": OpenAIBatches, "anthropic": AnthropicBatches}
log = logging.getLogger(__name__)


class Courier:
    def __init__(self, model: LanguageModel, results: Results, batches: Batches, folder: str) -> None:
        self._model, self._results, self._batches, self._folder = model, results, batches, folder
        self.api = _APIS[model.api.vendor](model)
        self.finished: dict[str, int] = {}
        """How many requests of each batch were done when we last looked."""
        self._most_waiting: int | None = None
        """Once the provider's queue has overflowed: the size of the one batch that may be out."""
        self._missing_since: dict[str, float] = {}
        self._failed_deletions = Counter[str]()
        self._lost = 0
        self._given_up = False

    async def submit_next(self) -> bool:
        """False if nothing can go now."""
        name = self._model.name
        if self._given_up:
            self._batches.send_live(name)
        if self._most_waiting and any(batch.model == name for batch in self._batches.unclosed()):
            return False
        with TemporaryFile(dir=self._folder) as entries:
            if (batch := self._pack(entries)) is None:
                return False
            try:
                self._batches.identify(batch, await self.api.submit(batch, entries))
            except (CallFailed, RunStopped) as error:
                if isinstance(error, CallFailed) and error.transient and not isinstance(error, RateLimited):
                    raise  # it may have arrived all the same, so it stays on the books
                self._batches.release(batch, "queued")
                await self._tidy(batch, None)
                if error.transient:
                    raise
                self._give_up(f"takes no batch ({error})")
        return True

    def _pack(self, entries: IO[bytes]) -> Batch | None:
        api, token = self.api, secrets.token_hex(12)
        allowance = Allowance(self._results, self._batches, self._model)
        reserved: dict[int, float] = {}
        size, oversized = 0, list[int]()
        for call in self._batches.queued(self._model.name):
            entry = api.entry(custom_id(token, call.number), call.body)
            if len(entry) > api.max_bytes:
                oversized.append(call.number)
                continue
            size += len(entry)
            full = size > api.max_bytes or len(reserved) == (self._most_waiting or api.max_requests)
            if full or (usd := allowance.reserve(call)) is None:
                break
            reserved[call.number] = usd
            entries.write(entry)
        for number in oversized:
            self._batches.send_live(self._model.name, number)
        entries.flush()
        return (
            self._batches.open(token, self._model.name, self._model.endpoint.url, reserved)
            if reserved
            else None
        )

    async def attend(self, batch: Batch, *, overdue: bool) -> None:
        """Take a batch as far as it can go now."""
        if batch.id is None:
            if batch.state == "collected":
                return await self._tidy(batch, None)
            if (found := await self._recover(batch)) is None:
                return None
            batch = self._batches.identify(batch, found)
        try:
            status = await self.api.status(batch)
            self.finished[batch.token] = status.finished
            if status.ended and batch.state == "pending":
                await self._collect(batch, status)
        except NotThere:
            if batch.state == "pending" and not overdue:
                fix = "resume with the key that submitted it, or with --no-batch to ask for its calls live"
                raise RunStopped(
                    f"{batch.model}: the provider no longer has batch {batch.id}; {fix}"
                ) from None
            self._batches.release(batch, "live")
            return self._batches.close(batch)
        if status.ended:
            await self._tidy(batch, status)
        elif overdue and not status.cancelling:
            with suppress(CallFailed):  # it may have ended a moment ago; the next look tells
                await self.api.cancel(batch)
        return None

    async def _recover(self, batch: Batch) -> str | None:
        try:
            found = await self.api.find(batch, self._batches.is_known)
        except Undecided:
            return None
        except NotThere:
            found = None
        now = time.monotonic()
        if found is None and now - self._missing_since.setdefault(batch.token, now) >= LANDING_S:
            self._batches.release(batch, "queued")
            await self._tidy(batch, None)
            self._lost += 1
            if self._lost == _LOST_SUBMISSIONS:
                self._give_up(f"lost {self._lost} batches on their way there")
        return found

    async def _collect(self, batch: Batch, status: Status) -> None:
        arrived: list[tuple[int, Reply]] = []
        for path in status.results:
            async with aclosing(self.api.replies(batch, path)) as replies:
                async for number, reply in replies:
                    reply.received_at = time.time()
                    arrived.append((number, reply))
                    if len(arrived) == _REPLIES_PER_WRITE:
                        self._batches.add_replies(batch, arrived)
                        arrived.clear()
        self._batches.add_replies(batch, arrived)
        unanswered = batch.size - charge(self._results, self._batches, batch)
        if status.queue_full and batch.size > 1:
            self._most_waiting = batch.size // 2
            self._batches.release(batch, "queued")
            return
        self._batches.release(batch, "live")
        if unanswered:
            why = f" ({status.problem!r})" if status.problem else ""
            log.warning(
                "%s: batch %s left %d of %d calls unanswered%s. They go live, at full price.",
                *(batch.model, batch.id, unanswered, batch.size, why),
            )

    async def _tidy(self, batch: Batch, status: Status | None) -> None:
        """Prompts and answers do not stay at the provider. Failing at that is no reason to lose the run."""
        try:
            if status is None:
                with suppress(NotThere):
                    await self.api.discard(batch)
            for path in status.leftovers if status else ():
                await self.api.delete(path)
        except (CallFailed, RunStopped) as error:
            self._failed_deletions[batch.token] += 1
            may_pass = status and isinstance(error, CallFailed) and error.transient
            if may_pass and self._failed_deletions[batch.token] < _DELETION_TRIES:
                raise
            log.warning(
                "The data of batch %s may still be at the provider: %s", batch.id or batch.token, error
            )
        self._batches.close(batch)

    def _give_up(self, why: str) -> None:
        self._given_up = True
        self._batches.send_live(self._model.name)
        log.warning("%s %s. Its calls go live, at full price.", self._model.name, why)
