"""One run's batches, and the calls that wait for them."""

import sqlite3
import time
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from ...schemas.base import compact_json
from ...schemas.reply import Reply
from ...schemas.run import Run
from ...schemas.usage import Role
from .database import transaction

CallState = Literal["queued", "sent", "batched", "live", "asked"]


class Held(NamedTuple):
    state: CallState
    reply: Reply | None = None
    error: str | None = None


class Queued(NamedTuple):
    number: int
    role: Role
    name: str
    body: bytes


class Batch(NamedTuple):
    token: str
    model: str
    endpoint: str
    size: int
    created_at: float
    id: str | None
    state: Literal["pending", "collected", "closed"]


class Batches:
    def __init__(self, db: sqlite3.Connection, run: Run) -> None:
        self._db, self._run = db, run.key
        self._new_calls: dict[str, tuple[str, Role, str, bytes]] = {}
        self._new_uses: set[str] = set()

    @property
    def under_way(self) -> bool:
        return bool(self._db.execute("SELECT 1 FROM batch_runs WHERE run = ?", (self._run,)).fetchone())

    @property
    def deadline_at(self) -> float | None:
        query = "SELECT max(deadline_at) FROM batch_runs WHERE run = ?"
        return self._db.execute(query, (self._run,)).fetchone()[0]

    def begin(self, deadline_at: float | None) -> None:
        """Calls that were never submitted are forgotten: their cases ask again if they still need to."""
        with transaction(self._db):
            self._db.execute(
                "INSERT INTO batch_runs VALUES (?,?) ON CONFLICT (run) DO UPDATE"
                " SET deadline_at = excluded.deadline_at",
                (self._run, deadline_at),
            )
            self._db.execute("DELETE FROM batch_calls WHERE run = ? AND state = 'queued'", (self._run,))

    def end(self) -> None:
        self._db.execute("DELETE FROM batch_runs WHERE run = ?", (self._run,))

    def held(self, key: str) -> Held | None:
        if key in self._new_calls:
            return Held("queued")
        query = (
            "SELECT state, reply, error FROM batch_calls LEFT JOIN batch_replies USING (number)"
            " WHERE run = ? AND key = ?"
        )
        row = self._db.execute(query, (self._run, key)).fetchone()
        return row and Held(row[0], row[1] and Reply.model_validate_json(row[1]), row[2])

    def is_used(self, use: str) -> bool:
        query = "SELECT 1 FROM batch_uses WHERE run = ? AND use = ?"
        return use in self._new_uses or bool(self._db.execute(query, (self._run, use)).fetchone())

    def note_use(self, use: str) -> None:
        self._new_uses.add(use)

    def queue(self, key: str, model: str, role: Role, name: str, body: bytes) -> None:
        self._new_calls.setdefault(key, (model, role, name, body))

    def flush(self) -> None:
        """Writes what `queue` and `note_use` were given. Call it before saving the results that they led to."""
        with transaction(self._db):
            for key, (*payer, body) in self._new_calls.items():
                added = self._db.execute(
                    "INSERT OR IGNORE INTO batch_calls (run, key, state, model, role, name)"
                    " VALUES (?,?,'queued',?,?,?)",
                    (self._run, key, *payer),
                )
                if added.rowcount:
                    self._db.execute("INSERT INTO batch_bodies VALUES (?,?)", (added.lastrowid, body))
            uses = ((self._run, use) for use in self._new_uses)
            self._db.executemany("INSERT OR IGNORE INTO batch_uses VALUES (?,?)", uses)
        self._new_calls, self._new_uses = {}, set()

    def keep_asked(self, key: str, reply: Reply | None, error: str | None = None) -> None:
        """How a live call came out. One that is out in a batch as well stays there, to be counted."""
        self._new_calls.pop(key, None)
        with transaction(self._db):
            kept = self._db.execute(
                "INSERT INTO batch_calls (run, key, state, error) VALUES (?,?,'asked',?)"
                " ON CONFLICT (run, key) DO UPDATE SET state = 'asked', error = excluded.error"
                " WHERE state != 'sent' RETURNING number",
                (self._run, key, error),
            )
            for (number,) in kept.fetchall():
                self._db.execute("DELETE FROM batch_replies WHERE number = ?", (number,))
                if reply:
                    self._db.execute("INSERT INTO batch_replies VALUES (?,?)", (number, compact_json(reply)))

    def forget_errors(self) -> None:
        errored = "run = ? AND error IS NOT NULL"
        with transaction(self._db):
            self._db.execute(
                f"DELETE FROM batch_replies WHERE number IN (SELECT number FROM batch_calls WHERE {errored})",
                (self._run,),
            )
            self._db.execute(
                f"UPDATE batch_calls SET state = 'live', error = NULL WHERE {errored}", (self._run,)
            )

    def queued_models(self) -> list[str]:
        query = "SELECT DISTINCT model FROM batch_calls WHERE run = ? AND state = 'queued'"
        return [model for (model,) in self._db.execute(query, (self._run,))]

    def queued(self, model: str) -> Iterator[Queued]:
        query = (
            "SELECT number, role, name, body FROM batch_calls INDEXED BY queued_calls JOIN batch_bodies USING (number)"
            " WHERE run = ? AND model = ? AND state = 'queued' ORDER BY number"
        )
        return map(Queued._make, self._db.execute(query, (self._run, model)))

    def send_live(self, model: str, number: int | None = None) -> None:
        """One queued call, or all of the model's."""
        self._db.execute(
            "UPDATE batch_calls SET state = 'live'"
            " WHERE run = ? AND model = ? AND state = 'queued' AND number = coalesce(?, number)",
            (self._run, model, number),
        )

    def open(self, token: str, model: str, endpoint: str, reserved_usd: dict[int, float]) -> Batch:
        """Of the calls with these numbers."""
        batch = Batch(token, model, endpoint, len(reserved_usd), time.time(), None, "pending")
        self._db.execute("PRAGMA synchronous = FULL")  # a power cut must not lose it either
        with transaction(self._db):
            self._db.execute(
                f"INSERT INTO batches (run, {', '.join(Batch._fields)}) VALUES (?,?,?,?,?,?,?,?)",
                (self._run, *batch),
            )
            self._db.executemany(
                "UPDATE batch_calls SET state = 'sent', batch = ?, reserved_usd = ? WHERE number = ?",
                ((token, usd, number) for number, usd in reserved_usd.items()),
            )
        self._db.execute("PRAGMA synchronous = NORMAL")
        return batch

    def unclosed(self) -> list[Batch]:
        query = f"SELECT {', '.join(Batch._fields)} FROM batches WHERE run = ? AND state != 'closed'"
        return list(map(Batch._make, self._db.execute(f"{query} ORDER BY created_at", (self._run,))))

    def is_known(self, provider_id: str) -> bool:
        """To any run."""
        return bool(self._db.execute("SELECT 1 FROM batches WHERE id = ?", (provider_id,)).fetchone())

    @property
    def reserved_usd(self) -> float:
        query = "SELECT total(reserved_usd) FROM batch_calls WHERE run = ? AND state = 'sent'"
        return self._db.execute(query, (self._run,)).fetchone()[0]

    def identify(self, batch: Batch, provider_id: str) -> Batch:
        self._db.execute("UPDATE batches SET id = ? WHERE token = ?", (provider_id, batch.token))
        return batch._replace(id=provider_id)

    def add_replies(self, batch: Batch, replies: Iterable[tuple[int, Reply]]) -> None:
        """Nobody sees them until `release`, so a download may break off and start again."""
        with transaction(self._db):
            self._db.executemany(
                "REPLACE INTO batch_replies SELECT number, ? FROM batch_calls WHERE number = ? AND batch = ?",
                ((compact_json(reply), number, batch.token) for number, reply in replies),
            )

    def replies(self, batch: Batch) -> Iterator[tuple[Role, str, Reply]]:
        query = "SELECT role, name, reply FROM batch_calls JOIN batch_replies USING (number) WHERE batch = ?"
        for role, name, reply in self._db.execute(query, (batch.token,)):
            yield role, name, Reply.model_validate_json(reply)

    def release(self, batch: Batch, unanswered: Literal["live", "queued"]) -> None:
        with transaction(self._db):
            self._db.execute(
                "UPDATE batch_calls SET batch = NULL,"
                " state = iif(number IN (SELECT number FROM batch_replies), 'batched', ?) WHERE batch = ?",
                (unanswered, batch.token),
            )
            self._db.execute("UPDATE batches SET state = 'collected' WHERE token = ?", (batch.token,))

    def close(self, batch: Batch) -> None:
        self._db.execute("UPDATE batches SET state = 'closed' WHERE token = ?", (batch.token,))
