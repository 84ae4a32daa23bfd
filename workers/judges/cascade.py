"""The cheap judge first; the strong one where that is not enough."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from math import fsum

from ...schemas.base import Json
from ...schemas.errors import CallFailed, FieldError, InputError, RunStopped
from ...schemas.judges import Tier
from ...schemas.reply import Reply
from ...schemas.trial import Score
from ...schemas.validation import at
from ..calls.caller import Call, Unreadable
from ..providers.api import Request
from ..providers.model import LanguageModel
from ..scorer import Subject
from ..toolbox import Toolbox
from .panel import vote
from .question import Question

Ask = Callable[[Question], Awaitable[Score]]
"""Puts a question to one judge. Raises Unreadable, CallFailed or RunStopped."""
Hearing = Callable[[Ask], Awaitable[Score]]
"""Reaches one judge's verdict, by any number of questions."""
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
        self._panels: dict[Tier, list[_Seat]] = {
            tier: [_Seat(toolbox.model(judge.model), judge.params) for judge in panel]
            for tier, panel in judges.items()
        }
        for tier, panel in self._panels.items():
            try:
                with at("judges", tier):
                    for seat in panel:
                        seat.model.api.check_params(seat.params)
            except FieldError as error:
                raise InputError(str(error)) from None

    def instrument(self) -> object:
        return {
            tier: [[seat.model.name, seat.model.identity, seat.params] for seat in panel]
            for tier, panel in self._panels.items()
        }

    async def decide(self, hearing: Hearing, subject: Subject) -> Score:
        """The policy alone says which tier decides. Only verdicts that are not known yet are asked for."""
        cheap, strong = _by_tier(subject.known)
        if "cheap" in self._panels and not (subject.strong and "strong" in self._panels):
            # A split or unreadable verdict that the strong judge has settled is not worth asking for again.
            if cheap is None or (cheap.status == "error" and not (strong and _is_unsure(cheap))):
                cheap = await self._verdict("cheap", hearing, subject)
            if "strong" not in self._panels or not _is_unsure(cheap):
                cheap.spare = strong
                return cheap
        strong = strong or await self._verdict("strong", hearing, subject)
        strong.cheap = cheap
        return strong

    async def _verdict(self, tier: Tier, hearing: Hearing, subject: Subject) -> Score:
        panel, costs = self._panels[tier], list[float | None]()

        async def heard(seat: _Seat) -> Score:
            async def ask(question: Question) -> Score:
                body = seat.model.api.body(Request(question.messages, seat.params, question.schema))
                read: list[Score] = []  # stays empty if the reply was shared with another trial

                def accept(reply: Reply) -> None:
                    read.append(question.read(reply))

                reply = await subject.caller.call(
                    Call(seat.model, body, tier, subject.name, subject.repeat, accept)
                )
                costs.append(reply.cost_usd)
                return read[-1] if read else question.read(reply)

            try:
                return await hearing(ask)
            except Unreadable as error:
                raw = {"raw_reply": error.reply.text[:_RAW_REPLY_KEPT]}
                return Score(status="error", reason=f"unreadable verdict: {error}", detail=raw)
            except (CallFailed, RunStopped) as error:
                return Score.of_error(error)

        if len(panel) == 1:
            score = await heard(panel[0])
        else:
            seats = [f"{number}. {seat.model.name}" for number, seat in enumerate(panel, start=1)]
            score = vote(dict(zip(seats, await asyncio.gather(*map(heard, panel)), strict=True)))
        score.tier = tier
        if costs and None not in costs:
            score.cost_usd = fsum(filter(None, costs))
        return score


def _by_tier(known: Score | None) -> tuple[Score | None, Score | None]:
    """What each tier said before. The strong judge's errors are dropped, to be asked again."""
    if known is None or known.tier is None:
        return None, None
    alone = known.model_copy(update={"cheap": None, "spare": None})
    cheap, strong = (alone, known.spare) if known.tier == "cheap" else (known.cheap, alone)
    return cheap, strong if strong and strong.status != "error" else None


def _is_unsure(score: Score) -> bool:
    unreadable = score.status == "error" and score.detail is not None
    return unreadable or score.confidence == "low"
