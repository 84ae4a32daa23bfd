"""The history of runs."""

import fcntl
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

from ...schemas.errors import InputError
from ...schemas.run import Progress, Run, RunSpec
from ...schemas.summary import Summary
from .database import connect, transaction
from .results import Results

_COLUMNS = (
    "key",
    "id",
    "suite_path",
    "phase",
    "started_at",
    "finished_at",
    "stop_reason",
    "verdict",
    "pinned",
)
_JSON_COLUMNS = ("spec", "progress")
_VISIBLE = "phase != 'loading' AND NOT scratch"
_UNCACHED = {"cached": 0, "saved_usd": 0, "unpriced_cached": 0, "oldest_cached_at": None}
_DELETE_STEP = 20_000  # cases; other runs get the write lock in between


def default_home() -> Path:
    return Path(os.environ.get("EVALFLEET_HOME") or ".evalfleet").absolute()


class Store:
    def __init__(self, home: Path | None = None) -> None:
        self.home = home or default_home()
        self.db = connect(self.home)

    def close(self) -> None:
        self.db.close()

    def results(self, run: Run) -> Results:
        return Results(self.db, run)

    def create(self, spec: RunSpec, suite_path: Path, *, scratch: bool = False) -> Run:
        run_id = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(3)}"
        self.db.execute(
            "INSERT INTO runs (id, suite, suite_path, phase, scratch, started_at, spec) VALUES (?,?,?,?,?,?,?)",
            (run_id, spec.suite.name, str(suite_path), "loading", scratch, time.time(), _encoded(spec)),
        )
        return next(self._select("id = ?", run_id))

    def update(self, run: Run, **values: Any) -> None:
        """Set columns, and the fields of `run` that mirror them."""
        settings = ", ".join(f"{column} = ?" for column in values)
        self.db.execute(
            f"UPDATE runs SET {settings} WHERE key = ?", (*map(_encoded, values.values()), run.key)
        )
        for name in values.keys() & Run.model_fields.keys():
            setattr(run, name, values[name])

    def find(self, name: str | None = None) -> Run:
        """By its id or the end of it. With no name, the latest."""
        if name in (None, "latest"):
            if latest := next(self.history(), None):
                return latest
            raise InputError(f"{self.home} holds no run yet; start one with `evalfleet run SUITE`")
        found = list(self._select(f"{_VISIBLE} AND substr(id, -length(?)) = ?", name, name))
        if len(found) != 1:
            raise InputError(f"{len(found) or 'no'} runs match '{name}'; `evalfleet runs` lists them")
        return found[0]

    def get(self, run_id: str) -> Run | None:
        return next(self._select(f"{_VISIBLE} AND id = ?", run_id), None)

    def newest_pinned(self, suite: str) -> Run:
        if run := next(self._select(f"{_VISIBLE} AND pinned AND suite = ?", suite), None):
            return run
        raise InputError(f"suite {suite} has no pinned run; choose one with `evalfleet pin RUN`")

    def history(self, suite: str | None = None) -> Iterator[Run]:
        """Newest first."""
        return self._select(f"{_VISIBLE} AND coalesce(?, suite) = suite", suite)

    def sound_runs(self, suite: str) -> Iterator[Run]:
        """Complete runs that failed no gate, newest first."""
        return self._select(f"{_VISIBLE} AND sound AND suite = ?", suite)

    def running(self) -> list[Run]:
        return [run for run in self._select("phase = 'running'") if self.is_driven(run)]

    def abandoned(self) -> list[Run]:
        """What killed commands left behind."""
        hidden = self._select(f"NOT ({_VISIBLE}) AND started_at < ?", time.time() - 60)
        return [run for run in hidden if not self.is_driven(run)]

    def summary(self, run: Run) -> Summary | None:
        (text,) = self.db.execute("SELECT summary FROM runs WHERE key = ?", (run.key,)).fetchone()
        return Summary.model_validate_json(text) if text else None

    def is_cancelled(self, run: Run) -> bool:
        return self.db.execute("SELECT cancelled FROM runs WHERE key = ?", (run.key,)).fetchone()[0]

    def refresh(self, suite: str, target: str, since: float) -> None:
        """From now on no run of the suite reuses what the target replied before `since`."""
        self.db.execute("INSERT OR REPLACE INTO refreshes VALUES (?,?,?)", (suite, target, since))

    def refreshes(self, suite: str) -> dict[str, float]:
        return dict(self.db.execute("SELECT target, since FROM refreshes WHERE suite = ?", (suite,)))

    def pass_bill(self, scratch: Run, payer: Run) -> None:
        """What was paid becomes `payer`'s. What came from the cache was no part of that run."""
        query = "SELECT source, totals FROM spend WHERE run = ?"
        with transaction(self.db):
            for source, totals in self.db.execute(query, (scratch.key,)).fetchall():
                paid = [row | _UNCACHED for row in orjson.loads(totals) if row["calls"]]
                self.db.execute(
                    "UPDATE spend SET run = ?, totals = ? WHERE run = ? AND source = ?",
                    (payer.key, orjson.dumps(paid).decode(), scratch.key, source),
                )

    def delete(self, run: Run) -> None:
        self.update(run, scratch=True)  # so that a half-deleted run is never shown
        for start in range(0, self.results(run).end, _DELETE_STEP):
            with transaction(self.db):
                for table in ("trials", "outcomes", "cases"):
                    where = "run = ? AND position < ?"
                    self.db.execute(f"DELETE FROM {table} WHERE {where}", (run.key, start + _DELETE_STEP))
        with transaction(self.db):
            self.db.execute("DELETE FROM spend WHERE run = ?", (run.key,))
            self.db.execute("DELETE FROM runs WHERE key = ?", (run.key,))
        self._lease_path(run).unlink(missing_ok=True)

    def release_space(self) -> None:
        self.db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(PASSIVE)")

    @contextmanager
    def lease(self, run: Run) -> Iterator[None]:
        """Be the one process that drives a run. The system ends the lease when the process dies."""
        path = self._lease_path(run)
        path.parent.mkdir(exist_ok=True)
        with path.open("a") as file:
            # `is_driven` holds the lock for a moment too, so one refusal is not the last word.
            if not any(try_lock(file) or time.sleep(0.02) for _ in range(10)):
                raise InputError(f"another process is driving run {run.id}; wait, or use `evalfleet cancel`")
            yield

    def is_driven(self, run: Run) -> bool:
        if not (path := self._lease_path(run)).exists():
            return False
        with path.open() as file:
            return not try_lock(file, fcntl.LOCK_SH)

    def _lease_path(self, run: Run) -> Path:
        return self.home / "leases" / run.id

    def _select(self, where: str, *arguments: object) -> Iterator[Run]:
        query = f"SELECT {', '.join(_COLUMNS + _JSON_COLUMNS)} FROM runs WHERE {where} ORDER BY key DESC"
        for *plain, spec, progress in self.db.execute(query, arguments).fetchall():
            values = dict(zip(_COLUMNS, plain, strict=True))
            yield Run(**values, spec=orjson.loads(spec), progress=progress and orjson.loads(progress))


def _encoded(value: Any) -> Any:
    if isinstance(value, RunSpec):
        return value.to_json()
    return value.model_dump_json() if isinstance(value, Progress | Summary) else value


def try_lock(file: Any, mode: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
