"""What each tier said about one dataset and scorer: the evidence of the audit."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...schemas.judges import AuditSettings, Cause
from ...schemas.outcome import Mark
from ...schemas.table import Column, Table, grouped
from .scopes import Side

GroupKey = tuple[str, str]
"""A dataset and a scorer."""


@dataclass
class Verdicts:
    """On one target. Each is 1, 0.5 or 0; see `Mark.verdict`."""

    unchecked: Counter[float] = field(default_factory=Counter)
    """The cheap judge's confident verdicts, outside the sample."""
    sample: Counter[tuple[float, float]] = field(default_factory=Counter)
    """The cheap judge's and the strong judge's."""
    unanswered: int = 0
    """In the sample, with no verdict from the strong judge."""
    settled: Counter[float] = field(default_factory=Counter)
    """All others, which no audit could change."""

    @property
    def overturned(self) -> int:
        return sum(n for (cheap, strong), n in self.sample.items() if cheap != strong)

    def expected(self, cheap: float) -> float:
        """The strong judge's mean verdict where the cheap one gave this."""
        seen = [(strong, n) for (verdict, strong), n in self.sample.items() if verdict == cheap]
        return sum(strong * n for strong, n in seen) / sum(n for _, n in seen) if seen else cheap


@dataclass
class Group:
    pairwise: bool = False
    cases: int = 0
    judged_cases: int = 0
    sure_cases: int = 0
    """Those with a confident cheap verdict, from which the sample is drawn."""
    causes: Counter[Cause] = field(default_factory=Counter)
    overdue: int = 0
    """Cases that the strong judge must decide, and that still have a cheap verdict."""
    sides: defaultdict[Side, Verdicts] = field(default_factory=lambda: defaultdict(Verdicts))
    sampled_cases: Counter[tuple[int, int]] = field(default_factory=Counter)
    """By how many of a case's verdicts were overturned and upheld."""
    verdicts: int = 0
    cheap_verdicts: int = 0
    strong_verdicts: int = 0

    def add(self, marks: list[tuple[Side, Mark]], cause: Cause | None, times: int) -> None:
        self.cases += times
        if cause:
            self.causes[cause] += times
        judged = [mark for _, mark in marks if mark.tier]
        self.judged_cases += times * bool(judged)
        self.sure_cases += times * any(mark.cheap is not None for mark in judged)
        self.overdue += times * bool(cause and any(map(is_unchecked, judged)))
        self.verdicts += times * len(judged)
        self.strong_verdicts += times * sum(mark.tier == "strong" for mark in judged)
        self.cheap_verdicts += times * sum(mark.tier == "cheap" or mark.escalated for mark in judged)
        overturned = []
        for side, mark in marks:
            verdicts, verdict = self.sides[side], mark.verdict
            if mark.cheap is not None and is_unchecked(mark):
                verdicts.unchecked[mark.cheap] += times
            elif mark.cheap is None or cause != "sample":
                if verdict is not None:
                    verdicts.settled[verdict] += times
            elif verdict is None:
                verdicts.unanswered += times
            else:
                verdicts.sample[mark.cheap, verdict] += times
                overturned.append(verdict != mark.cheap)
        if overturned:
            self.sampled_cases[sum(overturned), len(overturned) - sum(overturned)] += times

    @property
    def cause(self) -> Cause | None:
        """Why the whole group was given to the strong judge, if it was."""
        return min(self.causes.keys() - {"sample"}, default=None)

    @property
    def has_unchecked(self) -> bool:
        return any(side.unchecked for side in self.sides.values())

    def still_to_draw(self, settings: AuditSettings) -> int:
        return max(0, min(settings.sample_size(self.judged_cases), self.sure_cases) - self.causes["sample"])

    def is_overturned(self, settings: AuditSettings, *, errors_overturn: bool) -> bool:
        """For any one target, so that a judge's fault with one is not thinned out by the others."""
        return any(
            side.overturned + errors_overturn * side.unanswered
            > settings.max_overturned * (side.sample.total() + side.unanswered) + 1e-9
            for side in self.sides.values()
        )


def is_unchecked(mark: Mark) -> bool:
    return mark.tier == "cheap" and mark.cheap is not None


def columns_of(table: Table, scorer: str) -> Iterator[tuple[str, Column]]:
    """A judged scorer's scores, each with its target. A pairwise one has a score for each rival."""
    for target, repeats in table.targets.items():
        for trials in repeats:
            for name, column in trials.scores.items():
                if name == scorer or (scorer in table.pairwise and name.startswith(f"{scorer}@")):
                    yield target, column


def alike(table: Table, scorer: str) -> Iterator[tuple[list[tuple[Side, Mark]], Cause | None, list[int]]]:
    """The rows that have the same marks from a judged scorer, and the same policy."""
    columns = list(columns_of(table, scorer))
    marks = [column.marks(values=scorer in table.pairwise) for _, column in columns]
    for (cause, *found), rows in grouped(zip(table.causes(scorer), *marks, strict=True)).items():
        sides = [
            ((target, mark.play.against if mark.play else None), mark)
            for (target, _), mark in zip(columns, found, strict=True)
        ]
        yield sides, cause, rows
