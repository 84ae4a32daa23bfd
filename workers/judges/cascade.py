"""The cheap judge first; the strong one where that is not enough."""

from dataclasses import dataclass

from ...schemas.base import Json
from ...schemas.errors import CallFailed, FieldError, InputError, RunStopped
from ...schemas.judges import Tier
from ...schemas.trial import Score
from ...schemas.validation import at
from ..calls.caller import Call, Unreadable
from ..providers.api import Request
from ..providers.model import LanguageModel
from ..scorer import Subject
from ..toolbox import Toolbox
from .question import Question

_RAW_REPLY_KEPT = 4000


@dataclass
class _Seat:
    model: LanguageModel
    params: Json


class Cascade:
    def __init__(self, toolbox: Toolbox) -> None:
        judges = toolbox.suite.judges.tiers
        if not judges:
            raise InputError('needs a judge; add one to the suite, as in judges: {cheap: "openai:MODEL"}')
        self._seats: dict[Tier, _Seat] = {
            tier: _Seat(toolbox.model(judge.model), judge.params) for tier, judge in judges.items()
        }
        for tier, seat in self._seats.items():
            try:
                with at("judges", tier):
                    seat.model.api.check_params(seat.params)
            except FieldError as error:
                raise InputError(str(error)) from None

    def instrument(self) -> object:
        return {
            tier: [seat.model.name, seat.model.identity, seat.params] for tier, seat in self._seats.items()
        }

    async def decide(self, question: Question, subject: Subject) -> Score:
        """Ask only the tiers whose verdict is not known yet."""
        known = subject.known
        if known and known.tier == "strong" and known.status != "error":
            return known
        if "cheap" not in self._seats:
            return await self._ask("strong", question, subject)
        cheap = known.cheap if known and known.tier == "strong" else known
        if cheap is None or cheap.status == "error":
            cheap = await self._ask("cheap", question, subject)
        unreadable = cheap.status == "error" and cheap.detail is not None
        if "strong" not in self._seats or not (subject.strong or unreadable or cheap.confidence == "low"):
            return cheap
        strong = await self._ask("strong", question, subject)
        strong.cheap = cheap
        return strong

    async def _ask(self, tier: Tier, question: Question, subject: Subject) -> Score:
        seat = self._seats[tier]
        body = seat.model.api.body(Request(question.messages, seat.params, question.schema))
        try:
            reply = await subject.caller.call(
                Call(seat.model, body, tier, subject.name, subject.repeat, question.read)
            )
            score = question.read(reply)
            score.cost_usd = reply.cost_usd
        except Unreadable as error:
            raw = {"raw_reply": error.reply.text[:_RAW_REPLY_KEPT]}
            score = Score(status="error", reason=f"unreadable verdict: {error}", detail=raw)
        except (CallFailed, RunStopped) as error:
            score = Score.of_error(error)
        score.tier = tier
        return score
