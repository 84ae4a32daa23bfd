"""Picks from a summary what the documents about a run show, and in what order."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ...schemas.run import RunSpec
from ...schemas.summary import Comparison, GateResult, Rate, Slice, Summary
from ..aggregator.summary import summarize
from ..statistics.intervals import ALPHA
from ..store.results import Results
from ..store.store import Store

_GATE_ORDER = ("failed", "undecided", "not evaluated", "passed")
_MOST_PLOTTED = 14


def summary_of(store: Store, results: Results) -> Summary:
    """A run that never ended has stored none. It gets that of a stopped run, which cannot pass."""
    if stored := store.summary(results.run):
        return stored
    reason = "the run is still in progress" if store.is_driven(results.run) else "the run was interrupted"
    return summarize(Results(results.db, results.run.model_copy(update={"stop_reason": reason})))


class Match(NamedTuple):
    """A baseline against a candidate."""

    whole: Comparison
    parts: list[Comparison]
    """Datasets, aspects and segments, the worst first."""

    @property
    def direction(self) -> str:
        if self.whole.p_value is None or self.whole.p_value >= ALPHA:
            return "level"
        return "better" if (self.whole.difference or 0) > 0 else "worse"

    @property
    def plotted(self) -> list[Comparison]:
        """The whole, and of many parts those with the strongest evidence."""
        telling = sorted(self.parts, key=lambda part: part.p_value or 0)[:_MOST_PLOTTED]
        return [self.whole, *sorted(telling, key=lambda part: part.difference or 0)]


@dataclass
class Overview:
    summary: Summary
    spec: RunSpec

    @property
    def commit(self) -> str:
        """Empty for a suite outside any repository."""
        origin = self.spec.origin
        if not (origin and origin.git_commit):
            return ""
        return origin.git_commit[:12] + " with changes" * origin.git_dirty

    @property
    def gates(self) -> list[GateResult]:
        return sorted(self.summary.gates, key=lambda gate: _GATE_ORDER.index(gate.status))

    @property
    def rates(self) -> dict[str, Rate]:
        """Of each target, those of a baseline run first."""
        return {part.target: part for part in self.summary.slices if part.is_whole} | self.summary.targets

    @property
    def models(self) -> dict[str, str]:
        """By target, the names that its providers answered with, which an alias may hide."""
        names: dict[str, set[str]] = {}
        for part in self.summary.usage.parts:
            if part.role == "target" and part.answered_as:
                names.setdefault(part.name, set()).update(part.answered_as)
        return {target: ", ".join(sorted(found)) for target, found in names.items()}

    @property
    def slices(self) -> list[Slice]:
        """A tag is both a slice and a segment, and is listed once."""
        segments = (part for part in self.summary.segments if not (part.segment or "").startswith("tag "))
        return [*self.summary.slices, *segments]

    @property
    def matches(self) -> list[Match]:
        return [
            Match(whole, sorted(self._parts(whole), key=lambda part: part.difference or 0))
            for whole in self.summary.comparisons
            if whole.is_whole
        ]

    def _parts(self, whole: Comparison) -> Iterator[Comparison]:
        for part in (*self.summary.comparisons, *self.summary.segment_comparisons):
            is_dataset = part.dataset and not (part.tag or part.scorer or part.aspect)
            wanted = part.segment or (
                part.cases < whole.cases if is_dataset else part.aspect and not part.dataset
            )
            if (
                wanted
                and part.interval
                and (part.baseline, part.candidate) == (whole.baseline, whole.candidate)
            ):
                yield part
