"""What every scorer has in common."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import Field, field_validator

from ..schemas.base import Equipped
from ..schemas.case import Case
from ..schemas.trial import Layer, Output, Score
from .calls.caller import Caller
from .templates import fields_used
from .toolbox import Toolbox

_SCOPE = {"datasets", "tags", "advisory", "requires", "reference"}


@dataclass(slots=True)
class Subject:
    """One output to be scored."""

    name: str
    """The scorer's name in the suite."""
    case: Case
    output: Output
    repeat: int
    caller: Caller
    known: Score | None = None
    """What this same instrument made of the output before."""
    strong: bool = False
    """The strong judge must decide."""
    rival: Output | None = None
    """For a pairwise scorer, the output to compare with."""


class Scorer(Equipped):
    """A subclass with a `kind` can be used in suites at once. Its fields are its settings."""

    kind: ClassVar[str]
    kinds: ClassVar[dict[str, type["Scorer"]]] = {}
    needs_reference: ClassVar[bool] = False
    """Whether it reads a case's right answer even when its settings do not mention one."""
    layer: ClassVar[Layer | None] = None
    """The part of an application that it measures. Reports keep the layers apart."""
    pairwise: ClassVar[bool] = False
    """Whether it compares two targets' outputs."""
    timed: ClassVar[bool] = False
    """Whether it reads how long an answer took."""
    waits: ClassVar[bool] = True
    """Whether scoring takes long enough to be worth a task of its own."""

    datasets: list[str] = Field(default_factory=list)
    """Only for these datasets."""
    tags: list[str] = Field(default_factory=list)
    """Only for cases with one of these tags."""
    advisory: bool = False
    """Reported, but never fails a trial."""
    requires: list[str] = Field(default_factory=list)
    """Skip unless these scorers passed."""
    negate: bool = False
    """Swap pass and fail. An error stays an error."""
    reference: bool | None = None
    """Whether it needs a right answer, and so passes over `unlabelled` datasets. By default its settings tell."""
    turn: int | None = None
    """Score this turn of a conversation alone: 1 is the first, -1 the last."""

    @field_validator("turn")
    @classmethod
    def _counts_from_one(cls, turn: int | None) -> int | None:
        if turn == 0:
            raise ValueError("turns count from 1, or from -1 for the last")
        return turn

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "kind" in vars(cls):
            Scorer.kinds[cls.kind] = cls

    @property
    def asks_a_judge(self) -> bool:
        return False

    def set_up(self, toolbox: Toolbox) -> None:
        """Fetch models or code. Raises InputError."""

    def instrument(self) -> object:
        """All that decides a score besides the case and the output."""
        return [self.kind, self.model_dump(exclude=_SCOPE, exclude_defaults=True, mode="json")]

    def reads_reference(self) -> bool:
        return self.needs_reference or any(
            name.startswith("expected") for name in fields_used(self.model_dump())
        )

    def notice(self, expected: Any) -> str | None:
        """A doubt about the settings, given what `expectation` made of them for a case."""
        return None

    def applies(self, dataset: str, case: Case) -> bool:
        in_dataset = not self.datasets or dataset in self.datasets
        return in_dataset and (not self.tags or any(tag in case.tags for tag in self.tags))

    def expectation(self, case: Case) -> Any:
        """What the output is held to. Raises InputError, and is tried on every case before any call."""
        return None

    @abstractmethod
    async def score(self, subject: Subject) -> Score:
        """May raise CallFailed or RunStopped."""

    def oriented(self, score: Score) -> Score:
        if self.negate and score.value is not None:
            score.status = "fail" if score.status == "pass" else "pass"
            score.value = 1 - score.value
            score.reason = f"must not hold: {score.reason}" if score.status == "fail" else score.reason
        return score


class Check(Scorer):
    """A scorer that only looks at the output."""

    waits = False

    @abstractmethod
    def check(self, output: Output, expected: Any) -> Score: ...

    async def score(self, subject: Subject) -> Score:
        return self.oriented(self.check(subject.output, self.expectation(subject.case)))
