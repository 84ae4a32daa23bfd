"""A trial: one target's answer to one case, and its scores."""

from collections.abc import Collection, Iterable
from typing import Any, Literal, Self

from pydantic import Field

from .base import Json, Model
from .errors import CallFailed, RunStopped
from .judges import Confidence, Tier
from .reply import Finish, Reply, Tokens

Status = Literal["pass", "fail", "error", "skipped"]
Layer = Literal["retrieval", "generation", "tools", "task"]


class Output(Model):
    text: str = ""
    messages: list[Json] | None = None
    """The trace behind the text, as chat messages in OpenAI's form."""
    context: list[Any] | None = None
    """What was retrieved, best first: texts, or objects with an `id` and a `text`."""
    finish: Finish = "stop"
    model: str | None = None
    tokens: Tokens | None = None
    latency_s: float | None = None
    cost_usd: float | None = None
    attempts: int = 1
    simulated: bool = False
    error: str | None = None
    """Why there is no answer to score."""
    crash: str | None = None
    """The exception that the user's own application raised. It fails the trial and its scores."""
    transient: bool = False
    """Whether asking again might cure the error."""

    @classmethod
    def of(cls, reply: Reply) -> Self:
        return cls(**{name: value for name, value in vars(reply).items() if name in _OUTPUT_FIELDS})


_OUTPUT_FIELDS = frozenset(Output.model_fields)


class Game(Model):
    """What makes a score pairwise. Its value is then 1 for a win, 0.5 for a tie and 0 for a loss."""

    against: str = ""
    rival_digest: str = ""
    """Of the rival's output, so that a verdict is reused only against the same one."""
    longer: int = 0
    """1 if this output is the longer, -1 if the rival's is."""
    picks: int = 0
    """Replies that named a winner."""
    first_picks: int = 0
    """Those that named the output shown first."""
    contradicted: bool = False
    """The two orders gave different results."""


class Score(Model):
    status: Status
    value: float | None = Field(default=None, ge=0, le=1)
    """None for an error or a skip."""
    reason: str = ""
    detail: Json | None = None
    """What the scorer saw: an extracted answer, marks by criterion, an unreadable reply."""
    tier: Tier | None = None
    """The judge that decided."""
    confidence: Confidence | None = None
    cheap: "Score | None" = None
    """The cheap judge's own verdict, where the strong one was asked after it."""
    spare: "Score | None" = None
    """The strong judge's verdict from an earlier run, held in case this run's audit calls for it."""
    game: Game | None = None
    cost_usd: float | None = None
    advisory: bool = False
    transient: bool = False
    fingerprint: str = ""
    """Scores are comparable only if they came from the same instrument."""

    @classmethod
    def of(cls, passed: bool, reason: str, value: float | None = None, detail: Json | None = None) -> Self:
        status, value = "pass" if passed else "fail", float(passed) if value is None else value
        fields = {"status": status, "value": value, "reason": reason, "detail": detail}
        return cls.__pydantic_validator__.validate_python(fields)  # the constructor, less a third of its cost

    @classmethod
    def of_error(cls, error: CallFailed | RunStopped) -> Self:
        return cls(status="error", reason=str(error), transient=error.transient)


class Trial(Model):
    target: str
    repeat: int = 0
    status: Status = "error"
    output: Output
    scores: dict[str, Score] = Field(default_factory=dict)

    @property
    def transient(self) -> bool:
        return self.output.transient or any(score.transient for score in self.scores.values())


def trial_status(scores: Iterable[Score]) -> Status:
    return status_of({score.status for score in scores if not score.advisory})


def status_of(required: Collection[str]) -> Status:
    """A failure outranks an error, and a trial that nothing scored is not a pass."""
    if "fail" in required:
        return "fail"
    return "pass" if "pass" in required and "error" not in required else "error"
