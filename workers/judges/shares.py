"""What the judged metrics share: a value that is a share of items, and a mark that it must reach."""

from typing import Any, Literal

from pydantic import Field

from ...schemas.base import Json, Model
from ...schemas.trial import Score
from ..checks.reasons import in_brief
from .judged import Judged

YesNo = Literal["yes", "no"]
Degree = Literal["yes", "partly", "no"]
CREDIT: dict[Degree, float] = {"yes": 1, "partly": 0.5, "no": 0}


class Numbered(Model):
    number: int
    reason: str
    verdict: YesNo


class Share(Judged):
    min: float = Field(default=1, gt=0, le=1)
    """The lowest value that passes."""

    def graded(self, value: float, summary: str, faults: list[str], answer: Model) -> Score:
        reason = f"{summary}: {in_brief(faults)}" if faults else summary
        value = round(value, 12)  # a sum of fractions must not miss its mark by a rounding error
        return Score.of(
            value >= round(self.min, 12), reason, value, answer.model_dump(exclude={"confidence"})
        )


def skipped(reason: str) -> Score:
    return Score(status="skipped", reason=reason)


def numbered(items: list[Any], key: str) -> list[Json]:
    return [{"number": number, key: item} for number, item in enumerate(items, 1)]


def one_for_each(things: str, count: int) -> str:
    """The count goes in the prompt, since providers compile each new schema."""
    return f"The {things} are numbered 1 to {count}. Give exactly one verdict for each."


def in_turn(verdicts: list[Numbered], count: int) -> list[Numbered]:
    ordered = sorted(verdicts, key=lambda verdict: verdict.number)
    if (numbers := [verdict.number for verdict in ordered]) != list(range(1, count + 1)):
        raise ValueError(f"one verdict is needed for each of 1 to {count}, but they are for {numbers}")
    return ordered
