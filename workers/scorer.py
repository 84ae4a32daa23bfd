"""What every scorer has in common."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from pydantic import Field

from ..schemas.base import Model
from ..schemas.case import Case
from ..schemas.trial import Output, Score
from .calls.caller import Caller
from .toolbox import Toolbox

Layer = Literal["retrieval", "generation", "tools", "task"]
_SCOPE = {"datasets", "tags", "advisory", "requires"}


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


class Scorer(Model):
    """A subclass with a `kind` can be used in suites at once. Its fields are its settings."""

    kind: ClassVar[str]
    kinds: ClassVar[dict[str, type["Scorer"]]] = {}
    needs_reference: ClassVar[bool] = False
    """Whether it reads a case's right answer even when its settings do not mention one."""
    layer: ClassVar[Layer | None] = None
    """The part of an application that it measures. Reports keep the layers apart."""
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

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "kind" in vars(cls):
            Scorer.kinds[cls.kind] = cls

    def set_up(self, toolbox: Toolbox) -> None:
        """Fetch models or code. Raises InputError."""

    def instrument(self) -> object:
        """All that decides a score besides the case and the output."""
        return [self.kind, self.model_dump(exclude=_SCOPE, exclude_defaults=True, mode="json")]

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
