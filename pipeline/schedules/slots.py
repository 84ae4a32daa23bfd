"""The store's record of which slots have fired, and of what came of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ...schemas.errors import InputError
from ...schemas.schedule import Report
from ..store.database import transaction
from ..store.store import Store, try_lock
from .schedule_file import Entry


@dataclass
class Slot:
    slot: float
    run_id: str | None
    attempts: int
    retry_at: float
    lost_usd: float
    report: str | None
    delivery: str | None
    closed: bool


def register(store: Store, file: Path, entries: list[Entry], now: float) -> None:
    """A new schedule, or one whose times changed, starts from now: it has missed nothing."""
    db, path = store.db, str(file.absolute())
    with transaction(db):
        known = {name: rest for name, *rest in db.execute("SELECT name, file, suite FROM schedules")}
        for name in known.keys() - {entry.name for entry in entries}:
            if known[name][0] == path or not Path(known[name][0]).exists():
                db.execute("DELETE FROM schedules WHERE name = ?", (name,))
                db.execute("UPDATE slots SET closed = 1 WHERE schedule = ?", (name,))
        for entry in entries:
            other, suite = known.get(entry.name, (path, entry.suite_name))
            if other != path and suite != entry.suite_name and Path(other).exists():
                raise InputError(f"{other} also has a schedule '{entry.name}', for suite {suite}; rename one")
            settings = entry.schedule
            times = (settings.cron, settings.timezone)
            db.execute(
                "INSERT INTO schedules VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (name) DO UPDATE"
                " SET file = ?2, suite = ?3, cron = ?4, timezone = ?5, baseline = ?6,"
                " next_due = iif(cron = ?4 AND timezone = ?5, next_due, ?7)",
                (entry.name, path, entry.suite_name, *times, settings.baseline, entry.cron.after(now)),
            )


class Slots:
    """Of one schedule. Only the holder of its lock changes them."""

    def __init__(self, store: Store, entry: Entry) -> None:
        self._store, self._db, self._entry = store, store.db, entry

    @contextmanager
    def lock(self) -> Iterator[IO[str] | None]:
        """None if it is taken. A process that inherits the file holds the lock until it dies."""
        path = self._store.home / "leases" / f"schedule-{self._entry.name}"
        path.parent.mkdir(exist_ok=True)
        with path.open("a") as file:
            yield file if try_lock(file) else None

    def last(self) -> Slot | None:
        row = self._db.execute(
            "SELECT slot, run_id, attempts, retry_at, lost_usd, report, delivery, closed FROM slots"
            " WHERE schedule = ? ORDER BY slot DESC LIMIT 1",
            (self._entry.name,),
        ).fetchone()
        return row and Slot(*row)

    def last_report(self) -> Report | None:
        query = "SELECT report FROM slots WHERE schedule = ? AND report IS NOT NULL ORDER BY slot DESC"
        row = self._db.execute(f"{query} LIMIT 1", (self._entry.name,)).fetchone()
        return row and Report.model_validate_json(row[0])

    def is_due(self, now: float) -> bool:
        last = self.last()
        run = self._store.get(last.run_id) if last and last.run_id else None
        if run and self._store.is_driven(run):  # perhaps by someone's `evalfleet resume`
            return False
        if last and not last.closed:
            return last.retry_at <= now
        return (due := self._next_due()) is not None and due <= now

    def claim(self, now: float) -> Slot | None:
        """The unfinished slot, or else the latest that is due: those missed before it never fire."""
        with transaction(self._db):
            if not self.is_due(now):
                return None
            last, name = self.last(), self._entry.name
            if last and not last.closed:
                return last
            cron = self._entry.cron
            slot = cron.latest(self._next_due() or now, now)
            self._db.execute("UPDATE schedules SET next_due = ? WHERE name = ?", (cron.after(slot), name))
            if last and slot <= last.slot:  # the clock was set back
                return None
            self._db.execute("INSERT INTO slots (schedule, slot) VALUES (?, ?)", (name, slot))
            return self.last()

    def update(self, slot: Slot, **values: object) -> None:
        settings = ", ".join(f"{column} = ?" for column in values)
        self._db.execute(
            f"UPDATE slots SET {settings} WHERE schedule = ? AND slot = ?",
            (*values.values(), self._entry.name, slot.slot),
        )
        vars(slot).update(values)

    def _next_due(self) -> float | None:
        """None once a scheduler that started later has dropped the schedule or changed its times."""
        query = "SELECT next_due FROM schedules WHERE name = ? AND cron = ? AND timezone = ?"
        settings = self._entry.schedule
        row = self._db.execute(query, (self._entry.name, settings.cron, settings.timezone)).fetchone()
        return row and row[0]
