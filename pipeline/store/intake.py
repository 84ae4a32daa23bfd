"""Fills a new run: with cases, and with the outputs of an earlier run."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import orjson

from ...schemas.base import compact_json
from ...schemas.case import Case
from ...schemas.errors import InputError
from ...schemas.outcome import encode_profile
from ...schemas.run import Run
from ...schemas.work import Profile
from .database import transaction
from .results import NEVER_FINISHED, Results

_BATCH_ROWS, _BATCH_BYTES = 1000, 2**22


class Entry(NamedTuple):
    profile: Profile
    case: Case
    file: str
    line: int
    named: bool = True
    """False if the id was made from the content, so that a second such case is no mistake."""


def add_cases(results: Results, entries: Iterable[Entry]) -> int:
    db, key, position = results.db, results.run.key, results.end
    twins: Counter[tuple[str, str]] = Counter()

    def inserted(entry: Entry, body: str) -> bool:
        row = (key, position, entry.profile.dataset, entry.case.id, entry.line, body)
        return db.execute("INSERT OR IGNORE INTO cases VALUES (?,?,?,?,?,?)", row).rowcount == 1

    for batch in _batches(entries):
        with transaction(db):
            outcomes = []
            for entry, body in batch:
                name = (entry.profile.dataset, entry.case.id)
                while not inserted(entry, body):
                    if entry.named:
                        query = "SELECT line FROM cases WHERE run = ? AND dataset = ? AND id = ?"
                        (first,) = db.execute(query, (key, *name)).fetchone()
                        problem = f"'{entry.case.id}' is also the id on line {first}; give each case its own"
                        raise InputError(f"{entry.file}:{entry.line}: id: {problem}")
                    twins[name] += 1
                    entry.case.id = f"{name[1]}-{twins[name] + 1}"
                    body = compact_json(entry.case)
                outcomes.append((key, position, encode_profile(entry.profile)))
                position += 1
            db.executemany("INSERT INTO outcomes (run, position, profile) VALUES (?,?,?)", outcomes)
    return position


def _batches(entries: Iterable[Entry]) -> Iterator[list[tuple[Entry, str]]]:
    batch: list[tuple[Entry, str]] = []
    size = 0
    for entry in entries:
        batch.append((entry, body := compact_json(entry.case)))
        if (size := size + len(body)) > _BATCH_BYTES or len(batch) == _BATCH_ROWS:
            yield batch
            batch, size = [], 0
    yield batch


class Pairing(NamedTuple):
    added: int
    removed: int
    edited: int


def copy_trials(results: Results, source: Run, names: dict[str, str], ignored: Collection[str]) -> Pairing:
    """Copy the trials of the cases that both runs hold unchanged, but for the `ignored` fields.

    `names` gives each target's name here, by its name in `source`.
    """
    db, key, total = results.db, results.run.key, results.end
    unfinished = compact_json(NEVER_FINISHED)
    shared = edited = 0
    for start in range(0, total, _BATCH_ROWS):
        same: list[tuple[int, int]] = []
        for position, old_position, body, old_body in db.execute(
            "SELECT c.position, o.position, c.body, o.body FROM cases c CROSS JOIN cases o USING (dataset, id)"
            " WHERE c.run = ? AND o.run = ? AND c.position BETWEEN ? AND ?",
            (key, source.key, start, start + _BATCH_ROWS - 1),
        ):
            shared += 1
            if body == old_body or question_in(body, ignored) == question_in(old_body, ignored):
                same.append((position, old_position))
            else:
                edited += 1
        with transaction(db):
            db.executemany(
                "INSERT INTO trials SELECT ?1, ?2, ?3, ?4, coalesce(status, 'error'), coalesce(scores, '{}'),"
                " coalesce(output, ?5) FROM (SELECT 1)"
                " LEFT JOIN trials ON run = ?6 AND position = ?7 AND target = ?8 AND repeat = ?4",
                (
                    (key, position, name, repeat, unfinished, source.key, old_position, old_name)
                    for position, old_position in same
                    for old_name, name in names.items()
                    for repeat in range(source.spec.suite.repeats)
                ),
            )
    return Pairing(added=total - shared, removed=Results(db, source).end - shared, edited=edited)


def question_in(body: str, ignored: Collection[str]) -> dict[str, object]:
    return {name: value for name, value in orjson.loads(body).items() if name not in ignored}
