"""A run: a resolved suite, the options it was started with, and where it stands."""

from itertools import combinations
from typing import Literal

from pydantic import Field

from .base import Model, compact_json
from .suite import Suite

Phase = Literal["loading", "running", "stopped", "finished"]


class Selection(Model):
    """Narrows a run. An empty list selects everything."""

    datasets: list[str] = Field(default_factory=list)
    tags: list[str] = Field(default_factory=list)
    targets: list[str] = Field(default_factory=list)
    limit: int | None = None
    """The most cases to take from each dataset."""


class Baseline(Model):
    """An earlier run whose outputs were copied into this one, to be scored by the same instruments."""

    run_id: str
    pairs: dict[str, str]
    """For each target of this run, the name under which its earlier counterpart is held."""
    repeats: int
    added: int = 0
    removed: int = 0
    edited: int = 0


class Origin(Model):
    """What a run was made from."""

    suite_hash: str
    """SHA-256 of the suite with its prompt files. Layout and comments do not count, nor do the cases."""
    git_commit: str | None = None
    """Of the repository that holds the suite."""
    git_dirty: bool = False
    """Tracked files differ from the commit."""


class Recheck(Model):
    """What came of making some of a target's cached calls again."""

    target: str
    cases: int
    cached_as: list[str]
    answered_as: list[str]
    refreshed: bool = False
    problem: str | None = None


class RunSpec(Model):
    """All that a worker needs besides the cases. It holds no code and no secret."""

    suite: Suite
    """With the text of prompt files in place of their names."""
    code: dict[str, str] = Field(default_factory=dict)
    """The SHA-256 of each of the user's files that the run executes."""
    selection: Selection = Field(default_factory=Selection)
    use_cache: bool = True
    fresh_since: dict[str, float] = Field(default_factory=dict)
    """For a target, the time before which its cached replies count as missing. New ones are still kept."""
    cached_only: bool = False
    """No target is asked: a call that the cache cannot answer is an error."""
    rechecks: list[Recheck] = Field(default_factory=list)
    origin: Origin | None = None
    budget_usd: float | None = None
    outputs_from: str | None = None
    """The run whose outputs are being scored again. No target is called."""
    baseline: Baseline | None = None
    simulated_outputs: bool = False
    """Some of the outputs copied from other runs came from the simulator."""
    notices: list[str] = Field(default_factory=list)
    """Doubts about the suite's scorers that came up while its cases were read."""

    def to_json(self) -> str:
        return compact_json(self)

    @property
    def reference(self) -> str | None:
        """The target that the others are compared with, and that gates pass over."""
        first = next(iter(self.suite.targets))
        return first if first in self.targets and len(self.targets) > 1 else None

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Each baseline with its candidate."""
        earlier = [(old, new) for new, old in self.baseline.pairs.items()] if self.baseline else []
        first = self.reference
        return earlier + [(first, name) for name in self.targets if first and name != first]

    @property
    def rivals(self) -> dict[str, list[str]]:
        """Whom each target meets in pairwise judging: the targets before it, then its earlier self."""
        rivals: dict[str, list[str]] = {name: [] for name in self.targets}
        for rival, name in combinations(self.targets, 2):
            rivals[name].append(rival)
        for name, earlier in self.baseline.pairs.items() if self.baseline else ():
            rivals[name].append(earlier)
        return rivals

    @property
    def targets(self) -> list[str]:
        chosen = self.selection.targets
        return [name for name in self.suite.targets if not chosen or name in chosen]

    @property
    def trials_per_case(self) -> int:
        return len(self.targets) * self.suite.repeats

    @property
    def borrowed(self) -> list[str]:
        return list(dict.fromkeys(self.baseline.pairs.values())) if self.baseline else []


class Progress(Model):
    """What the process that drives a run sees now."""

    total: int = 0
    done: int = 0
    per_second: float = 0
    calls: int = 0
    cached: int = 0
    cost_usd: float | None = 0
    waiting_for: str = ""


class Run(Model):
    key: int
    """The store's own number for the run."""
    id: str
    spec: RunSpec
    suite_path: str
    phase: Phase
    started_at: float
    finished_at: float | None = None
    stop_reason: str | None = None
    verdict: str | None = None
    progress: Progress | None = None
    pinned: bool = False
