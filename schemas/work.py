"""What passes between the scheduler and the engine, in one process or over the wire."""

from typing import NamedTuple

from pydantic import Field

from .base import Model
from .case import Case
from .judges import Cause
from .trial import Trial
from .usage import Spend


class Profile(NamedTuple):
    """All that gates and slices need to know of a case."""

    dataset: str
    tags: tuple[str, ...]
    scorers: tuple[str, ...]
    """The scorers that apply to it."""
    segments: tuple[str, ...] = ()
    """The length of its input, and its values of the fields that the suite splits by."""
    judged: tuple[str, ...] = ()
    """Those of its scorers that ask a judge."""
    pairwise: tuple[str, ...] = ()
    strong: tuple[tuple[str, Cause], ...] = ()
    """Those that the audit has given to the strong judge, and why."""
    weight: float = 0
    """How many requests it stands for, if it was sampled from logs."""
    stratum: tuple[str, ...] = ()
    """As in `day_type = weekend`."""
    feedback: tuple[str, ...] = ()
    """What its user said of it."""


class Job(Model):
    """A case, and what is already known of it."""

    position: int
    """The case's place in its run."""
    revision: int = 0
    """How many results the store has taken for this case. A result for an older revision is a duplicate."""
    dataset: str
    case: Case
    known: list[Trial] = Field(default_factory=list)
    strong: list[str] = Field(default_factory=list)
    """The tier policy: scorers that the strong judge must decide, however sure the cheap one is."""
    size: int = 0
    """Bytes as stored, so that windows can be bounded by memory as well as by count."""


class Result(Model):
    position: int
    revision: int
    trials: list[Trial]


class Delivery(Model):
    """Results from one process, with all that it has spent on the run so far.

    Totals, unlike increments, survive a delivery that is lost or doubled.
    """

    source: str
    results: list[Result] = Field(default_factory=list)
    spend: list[Spend] = Field(default_factory=list)
    stop: str | None = None
    """Why the whole run must stop."""
