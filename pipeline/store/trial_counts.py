"""Counts trials for /metrics, in the transaction that saves them.

A trial counts when it is first scored, and again if a later try errors or changes its status.
"""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from typing import Any

from .database import AMONG, among


def count_trials(db: sqlite3.Connection, run: int, rows: Sequence[Sequence[Any]]) -> None:
    """Call with rows for `trials` before they are written, and after their cases' `outcomes` are."""
    rows = [row for row in rows if "@" not in row[2]]  # a name with an @ is that of a baseline's copy
    cases = among(run, [row[1] for row in rows])
    counted, waiting = _take_counted(db, cases), _waiting(db, cases)
    if waiting:
        waits = [(*row[:4], counted.get(row[1:4], "")) for row in rows if row[1] in waiting]
        db.executemany("INSERT INTO waiting_trials VALUES (?,?,?,?,?)", waits)
        rows = [row for row in rows if row[1] not in waiting]
    if counted:
        rows = [row for row in rows if row[4] == "error" or row[4] != counted.get(row[1:4])]
    counts = Counter((row[2], row[4]) for row in rows)
    db.executemany(
        "INSERT INTO trial_counts SELECT suite, ?, ?, ? FROM runs WHERE key = ? AND NOT scratch"
        " ON CONFLICT DO UPDATE SET count = count + excluded.count",
        [(target, status, count, run) for (target, status), count in counts.items()],
    )


def _take_counted(db: sqlite3.Connection, cases: tuple[int, str]) -> dict[Sequence[Any], str]:
    """What each trial that was saved before last counted as. That ends its wait, if it had one."""
    rows = db.execute(
        "SELECT position, target, repeat, coalesce(counted_as, status) FROM outcomes"
        " CROSS JOIN trials USING (run, position) LEFT JOIN waiting_trials USING (run, position, target, repeat)"
        f" WHERE {AMONG} AND revision > 1",
        cases,
    )
    if counted := {row[:3]: row[3] for row in rows}:
        db.execute(f"DELETE FROM waiting_trials WHERE {AMONG}", cases)
    return counted


def _waiting(db: sqlite3.Connection, cases: tuple[int, str]) -> set[int]:
    """A case that waits for a batch is stored as a transient error, which must not count as one."""
    query = (
        "SELECT position FROM batch_runs CROSS JOIN outcomes USING (run)"
        f" WHERE {AMONG} AND state = 'transient'"
    )
    return {position for (position,) in db.execute(query, cases)}
