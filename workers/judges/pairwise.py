"""Which of two outputs is better: asked blind, in both orders."""

import asyncio
from typing import Any, Self

from pydantic import model_validator

from ...schemas.case import Case
from ...schemas.trial import Game, Output, Score
from ..scorer import Subject
from .cascade import Ask
from .criteria import Criteria, Criterion, crowded
from .forms import criteria_form
from .games import LOSS, TIE, WIN, game_score
from .judged import Judged, shown_case, shown_output
from .question import Question, least_confidence

_FOR_FIRST = {"A": WIN, "tie": TIE, "B": LOSS}
_TASK = """Compare output_A with output_B on each criterion by itself.
Give the reason and then the winner: A, B or tie.
Their order means nothing. Say tie unless one is clearly better.
The criteria, most important first:"""


class Pairwise(Judged, Criteria):
    """The first criterion with a winner decides. A win needs the same winner in both orders."""

    kind = "pairwise"
    pairwise = True

    @model_validator(mode="after")
    def _can_compare(self) -> Self:
        if not self.criteria:
            raise ValueError("needs `criteria`, the most important first")
        if self.negate:
            raise ValueError("a comparison cannot be negated; reword its criteria")
        if any(criterion.levels or criterion.pass_at is not None for criterion in self.criteria.values()):
            raise ValueError("a comparison has no scale; remove `levels` and `pass_at` from its criteria")
        return self

    def instrument(self) -> object:
        return [super().instrument(), list(self.criteria)]  # their order matters here

    def expectation(self, case: Case) -> dict[str, Criterion]:
        super().expectation(case)
        return self.rendered(case)

    def notice(self, expected: dict[str, Criterion]) -> str | None:
        return crowded(expected)

    async def score(self, subject: Subject) -> Score:
        ours, theirs = subject.output, subject.rival
        assert theirs is not None
        if shown_output(ours) == shown_output(theirs):
            return game_score(TIE, "the outputs are the same")
        orders = self._question(subject.case, theirs, ours), self._question(subject.case, ours, theirs)

        async def in_both_orders(ask: Ask) -> Score:
            # Both calls end before either's error is raised, so that none is left running.
            replies = await asyncio.gather(*map(ask, orders), return_exceptions=True)
            return _combined(*map(_unless_raised, replies))

        return await self.heard(in_both_orders, subject)

    def _question(self, case: Case, first: Output, second: Output) -> Question:
        keys, listing = self.listing(self.rendered(case))
        outputs = {
            f"{section}_{label}": content
            for label, output in (("A", first), ("B", second))
            for section, content in shown_output(output).items()
        }
        form = criteria_form(keys, tuple(_FOR_FIRST), "winner")
        question = Question(f"{_TASK}\n{listing}", shown_case(case) | outputs, form, self._grade)
        return self.briefed(question, case)

    def _grade(self, answer: Any) -> Score:
        """From the side of the output shown first."""
        marks = dict(zip(self.criteria, vars(answer.criteria).values(), strict=True))
        name = next((name for name, mark in marks.items() if mark.winner != "tie"), next(iter(marks)))
        detail = {name: vars(mark) for name, mark in marks.items()}
        return Score.of(True, f"{name}: {marks[name].reason}", _FOR_FIRST[marks[name].winner], detail)


def _unless_raised(reply: Score | BaseException) -> Score:
    if isinstance(reply, BaseException):
        raise reply
    return reply


def _combined(as_second: Score, as_first: Score) -> Score:
    firsts = [as_second.value or LOSS, as_first.value or LOSS]
    contradicted = sum(firsts) != WIN
    if contradicted:
        score = game_score(TIE, "the verdict changed with the order")
    else:
        score = game_score(firsts[1], f"(shown as A) {as_first.reason}")
    score.confidence = "low" if contradicted else least_confidence([as_second, as_first])
    score.detail = {"shown_as_A": as_first.detail, "shown_as_B": as_second.detail}
    score.game = Game(picks=2 - firsts.count(TIE), first_picks=firsts.count(WIN), contradicted=contradicted)
    return score
