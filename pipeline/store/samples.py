"""What the store knows of a run's samples of traffic, and of the same suite's in other runs."""

from collections.abc import Iterator

import orjson

from ...schemas.run import Run
from ...schemas.summary import Week
from .results import Results


def span_of(results: Results, dataset: str) -> tuple[float | None, float | None]:
    """The times of a sample's first and last case."""
    query = (
        "SELECT min(time), max(time) FROM (SELECT round((julianday(json_extract(body, '$.timestamp'))"
        " - julianday('1970-01-01')) * 86400, 3) AS time FROM cases WHERE run = ? AND dataset = ?)"
    )
    return results.db.execute(query, (results.run.key, dataset)).fetchone()


def fingerprints_in(results: Results, dataset: str) -> list[tuple[str, str, bool]]:
    """Each score's name and fingerprint, and whether it is advisory."""
    query = (
        "SELECT DISTINCT s.key, json_extract(s.value, '$.fingerprint'),"
        " coalesce(json_extract(s.value, '$.advisory'), 0) FROM cases CROSS JOIN outcomes USING (run, position)"
        " CROSS JOIN trials USING (run, position), json_each(scores) s"
        " WHERE run = ? AND dataset = ? AND revision ORDER BY 1, 2, 3"
    )
    return results.db.execute(query, (results.run.key, dataset)).fetchall()


def other_weeks(results: Results, dataset: str) -> Iterator[tuple[Results, Week]]:
    """The suite's other samples under this name, newest run first: the sound ones, and the baseline's."""
    db, spec = results.db, results.run.spec
    columns = ("key", "id", "suite_path", "phase", "started_at", "verdict")
    for *plain, other, week in db.execute(
        f"SELECT r.{', r.'.join(columns)}, spec, w.value FROM runs r, json_each(summary, '$.weeks') w"
        " WHERE (suite = ? AND sound OR r.id = ?) AND NOT scratch AND r.key != ?"
        " AND json_extract(w.value, '$.dataset') = ? ORDER BY r.key DESC",
        (spec.suite.name, spec.baseline and spec.baseline.run_id, results.run.key, dataset),
    ).fetchall():
        run = Run(**dict(zip(columns, plain, strict=True)), spec=orjson.loads(other))
        yield Results(db, run), Week.model_validate_json(week)
