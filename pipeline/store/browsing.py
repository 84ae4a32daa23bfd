"""Read-only queries for reports and pages. None reads more of a run than it is asked for."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import orjson

from ...schemas.base import Json
from ...schemas.summary import Rate, Usage
from ...schemas.table import Stored, Table, tables
from .database import AMONG, among
from .results import Results


class PastRun(NamedTuple):
    id: str
    started_at: float
    targets: dict[str, Rate]


class StoredCase(NamedTuple):
    """With its JSON as bytes, for those who only pass it on: making models of it would triple their time."""

    dataset: str
    body: bytes
    profile: str
    strong: str | None
    trials: list[tuple[str, int, str, bytes, bytes]]
    """Target, repeat, status, scores and output."""


class Browsable(Results):
    def stored_cases(self) -> Iterator[StoredCase]:
        """All of them in order, as they were when the first was read."""
        key, execute = self.run.key, self.db.execute
        of_case = (
            "SELECT target, repeat, status, CAST(scores AS BLOB), CAST(output AS BLOB)"
            " FROM trials WHERE run = ? AND position = ?"
        )
        for position, revision, dataset, body, profile, strong in execute(
            "SELECT position, revision, dataset, CAST(body AS BLOB), profile, strong"
            " FROM outcomes CROSS JOIN cases USING (run, position) WHERE run = ? ORDER BY position",
            (key,),
        ):
            # Until the engine has been over them, copied trials still carry another run's scores.
            trials = execute(of_case, (key, position)).fetchall() if revision else []
            yield StoredCase(dataset, body, profile, strong, trials)

    def tables_at(self, positions: Sequence[int]) -> Iterator[Table]:
        return tables(self.outcomes_at(positions))

    def outcomes_at(self, positions: Sequence[int]) -> list[Stored]:
        query = f"SELECT position, profile, strong, outcome FROM outcomes WHERE {AMONG}"
        return self.db.execute(query, among(self.run.key, positions)).fetchall()

    def figures(self) -> tuple[dict[str, Rate], Usage | None]:
        """Of the stored summary, which with many tags takes long to read whole."""
        query = "SELECT json_extract(summary, '$.targets', '$.usage') FROM runs WHERE key = ?"
        (text,) = self.db.execute(query, (self.run.key,)).fetchone()
        targets, usage = orjson.loads(text or "[{}, null]")
        return _rates(targets), usage and Usage(**usage)

    def mentioning(self, positions: Sequence[int], text: str) -> set[int]:
        """Cases with the text, in lower case, anywhere in what is stored of them: keys and all."""
        stored = orjson.dumps(text).decode()[1:-1]
        rows = self.db.execute(
            f"SELECT position, body FROM cases WHERE {AMONG}"
            f" UNION ALL SELECT position, output || scores FROM trials WHERE {AMONG}",
            among(self.run.key, positions) * 2,
        )
        return {position for position, held in rows if stored in held.lower()}

    def position_of(self, dataset: str, case_id: str) -> int | None:
        query = "SELECT position FROM cases WHERE run = ? AND dataset = ? AND id = ?"
        row = self.db.execute(query, (self.run.key, dataset, case_id)).fetchone()
        return row and row[0]

    def shared_with(self, other: Results) -> Iterator[tuple[int, int, str, str]]:
        """The cases that both runs name: the position here and there, then the body here and there."""
        return self.db.execute(
            "SELECT c.position, o.position, c.body, o.body FROM cases c CROSS JOIN cases o USING (dataset, id)"
            " WHERE c.run = ? AND o.run = ?",
            (self.run.key, other.run.key),
        )

    def instruments_at(self, position: int) -> dict[str, set[tuple[str, str, bool]]]:
        """By target: each scorer that met the case, its fingerprint, and whether the strong judge had to decide."""
        found: dict[str, set[tuple[str, str, bool]]] = {}
        for target, scores, strong in self.db.execute(
            "SELECT target, scores, strong FROM outcomes CROSS JOIN trials USING (run, position)"
            " WHERE run = ? AND position = ? AND revision",
            (self.run.key, position),
        ):
            escalated = orjson.loads(strong or "{}")
            found.setdefault(target, set()).update(
                (name, score.get("fingerprint", ""), name in escalated)
                for name, score in orjson.loads(scores).items()
                if "game" not in score
            )
        return found

    def trend(self, most: int) -> list[PastRun]:
        """The suite's finished runs up to this one, oldest first. Those narrowed otherwise would mislead."""
        rows = self.db.execute(
            "SELECT r.id, r.started_at, json_extract(r.summary, '$.targets') FROM runs own CROSS JOIN runs r"
            " WHERE own.key = ? AND r.key <= own.key AND r.suite = own.suite AND r.phase = 'finished'"
            " AND r.summary IS NOT NULL AND NOT r.scratch"
            " AND json_extract(r.spec, '$.selection') IS json_extract(own.spec, '$.selection')"
            " ORDER BY r.key DESC LIMIT ?",
            (self.run.key, most),
        ).fetchall()
        return [
            PastRun(run_id, started_at, _rates(orjson.loads(targets)))
            for run_id, started_at, targets in reversed(rows)
        ]


def _rates(targets: Json) -> dict[str, Rate]:
    return {name: Rate(**rate) for name, rate in targets.items()}
