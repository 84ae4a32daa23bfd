"""Opens the SQLite file and brings it up to date."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import orjson

from ...schemas.errors import InputError

AMONG = "run = ? AND position IN (SELECT value FROM json_each(?))"
_MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))


def connect(home: Path) -> sqlite3.Connection:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (ignore := home / ".gitignore").exists() and not any(home.iterdir()):
        ignore.write_text("*\n")
    db = sqlite3.connect(home / "runs.db", timeout=60, isolation_level=None)
    if _version(db) != len(_MIGRATIONS):
        with _setup_lock(home):
            _migrate(db, home)
    db.execute("PRAGMA synchronous = NORMAL")
    db.execute("PRAGMA cache_size = -16000")  # kB; ids arrive in no order, and their index must stay at hand
    db.execute("PRAGMA wal_autocheckpoint = 2000")  # pages
    db.execute("PRAGMA journal_size_limit = 67108864")
    return db


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def among(run: int, positions: Iterable[int]) -> tuple[int, str]:
    """The arguments of `AMONG`."""
    return run, orjson.dumps(list(positions)).decode()


def _version(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


@contextmanager
def _setup_lock(home: Path) -> Iterator[None]:
    import fcntl

    with (home / "setup.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _migrate(db: sqlite3.Connection, home: Path) -> None:
    version = _version(db)
    if version > len(_MIGRATIONS):
        raise InputError(f"{home} was written by a newer evalfleet; upgrade, or set EVALFLEET_HOME elsewhere")
    db.execute("PRAGMA page_size = 16384")
    db.execute("PRAGMA auto_vacuum = INCREMENTAL")
    db.execute("PRAGMA journal_mode = WAL")
    for number, script in enumerate(_MIGRATIONS[version:], start=version + 1):
        db.executescript(f"BEGIN; {script.read_text()}; PRAGMA user_version = {number}; COMMIT")
