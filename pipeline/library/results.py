"""What a run and a score return. Each is true only if it passed, and prints its reasons."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import click

from ...schemas.base import Json
from ...schemas.summary import Summary, Verdict
from ...schemas.trial import Output, Score, Status
from ..reports.export import trial_records
from ..reports.layout import table
from ..reports.terminal import render_summary
from ..reports.wording import one_line
from ..store.browsing import Browsable
from ..store.store import Store


@dataclass(frozen=True, repr=False)
class RunResult:
    summary: Summary
    """What `evalfleet run --json` prints."""
    home: Path

    @property
    def run_id(self) -> str:
        return self.summary.run_id

    @property
    def status(self) -> Verdict:
        return self.summary.status

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    def trials(self) -> Iterator[Json]:
        """What `evalfleet export` prints, streamed from the store."""
        with closing(Store(self.home)) as store:
            yield from trial_records(Browsable(store.db, store.find(self.run_id)))

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return click.unstyle(render_summary(self.summary))


@dataclass(frozen=True, repr=False)
class ScoreResult:
    status: Status
    scores: dict[str, Score]
    output: Output

    @property
    def passed(self) -> bool:
        return self.status == "pass"

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        rows = [
            (score.status, name + " (advisory)" * score.advisory, one_line(score.reason, 1000))
            for name, score in self.scores.items()
        ]
        lines = [
            f"{self.status.upper()}  {one_line(self.output.error or self.output.text, 300)}",
            *table(rows),
        ]
        if all(score.advisory or score.status == "skipped" for score in self.scores.values()):
            lines.append("  Nothing scored this output; give it a scorer that applies and is not advisory.")
        return "\n".join(lines)
