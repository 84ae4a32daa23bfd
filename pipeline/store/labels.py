"""People's labels. They belong to a suite and to what was seen, never to a run."""

import sqlite3
import time
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from ...schemas.errors import InputError
from ...schemas.review import Cause, Label
from .database import transaction

T = TypeVar("T")


class Offer(NamedTuple):
    """An item that is put before people."""

    id: str
    suite: str
    case_id: str
    scorer: str
    criteria: str
    drawn: bool


class Given(NamedTuple):
    item: str
    person: str
    label: Label
    note: str = ""


class Labelled(NamedTuple):
    """All that people have said of one item."""

    case_id: str
    drawn: bool
    cause: Cause | None
    cause_note: str | None
    labels: dict[str, Label]
    notes: dict[str, str]
    criteria: set[str]

    def consensus(self) -> Label | None:
        return majority(self.labels.values())


def majority(labels: Iterable[T]) -> T | None:
    """The label that more than half gave."""
    given = list(labels)
    return next((label for label in given if 2 * given.count(label) > len(given)), None)


def person_name(name: str) -> str:
    """`Ana` and `ana ` must not count as two people who agree."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold().rstrip(".")


class Labels:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def offer(self, offers: Iterable[Offer]) -> None:
        """Only an item that was offered can get a label."""
        with transaction(self._db):
            self._db.executemany(
                "INSERT INTO review_items VALUES (?,?,?,?,?,?) ON CONFLICT (id) DO UPDATE"
                " SET criteria = excluded.criteria, drawn = max(drawn, excluded.drawn)",
                offers,
            )

    def was_offered(self, item: str) -> bool:
        return self._db.execute("SELECT 1 FROM review_items WHERE id = ?", (item,)).fetchone() is not None

    def label_by(self, item: str, person: str) -> Label | None:
        row = self._db.execute(
            "SELECT label FROM review_items i CROSS JOIN labels l"
            " WHERE i.id = ? AND l.suite = i.suite AND item = i.id AND person = ?",
            (item, person_name(person)),
        ).fetchone()
        return row and row[0]

    def add(self, *labels: Given) -> None:
        """All or none. A person's new label on an item replaces their old one."""
        with transaction(self._db):
            for item, person, label, note in labels:
                if label not in ("pass", "fail") or not person_name(person):
                    raise InputError("a label is pass or fail, and needs the name of the person who gave it")
                if not self._db.execute(
                    "INSERT INTO labels SELECT suite, id, ?, ?, ?, criteria, ? FROM review_items WHERE id = ?"
                    " ON CONFLICT (suite, item, person) DO UPDATE SET label = excluded.label,"
                    " note = excluded.note, criteria = excluded.criteria, labelled_at = excluded.labelled_at",
                    (person_name(person), label, note, time.time(), item),
                ).rowcount:
                    raise InputError(f"no item '{item}' was put up for review")

    def forget(self, suite: str, person: str) -> int:
        query = "DELETE FROM labels WHERE suite = ? AND person = ?"
        return self._db.execute(query, (suite, person_name(person))).rowcount

    def sort(self, causes: Iterable[tuple[str, Cause, str]]) -> None:
        """Record, for each item, why the judge and people disagreed, with a note."""
        with transaction(self._db):
            self._db.executemany("INSERT OR REPLACE INTO disagreements VALUES (?,?,?)", causes)

    def of_suite(self, suite: str) -> dict[str, Labelled]:
        """By item, in one indexed query."""
        found: dict[str, Labelled] = {}
        for item, person, label, note, criteria, case_id, drawn, cause, cause_note in self._db.execute(
            "SELECT l.item, person, label, l.note, l.criteria, case_id, drawn, cause, d.note FROM labels l"
            " CROSS JOIN review_items i ON i.id = l.item LEFT JOIN disagreements d ON d.item = l.item"
            " WHERE l.suite = ? ORDER BY l.item, person",
            (suite,),
        ):
            labelled = found.setdefault(
                item, Labelled(case_id, bool(drawn), cause, cause_note, {}, {}, set())
            )
            labelled.labels[person] = label
            labelled.criteria.add(criteria)
            if note:
                labelled.notes[person] = note
        return found
