"""Reads filled sheets back. Nothing is stored unless every file is sound."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from ...schemas.base import Json
from ...schemas.errors import InputError
from ...schemas.review import Cause
from ..datasets.names import folded
from ..datasets.rows import read_rows
from ..store.labels import Given, Labels, person_name
from .cells import free_text, label_in, typed

_COLUMNS = ("item", "label", "note", "reviewer", "cause", "output", "criteria")
_OWN_COLUMN = re.compile(r"label[\s_:(-]+(.+?)\)?", re.IGNORECASE)
_CAUSES: dict[str, Cause] = {
    spelling: cause for cause in get_args(Cause) for spelling in (folded(cause), cause.split()[0])
}


@dataclass
class Returned:
    labels: dict[tuple[str, str], Given] = field(default_factory=dict)
    causes: dict[str, tuple[str, Cause, str]] = field(default_factory=dict)
    blank: int = 0
    replaced: int = 0


def read_back(
    store: Labels, paths: Sequence[Path], person: str | None = None, encoding: str = "utf-8"
) -> Returned:
    returned = Returned()
    for path in paths:
        _read_file(store, path, person, encoding, returned)
    if not (returned.labels or returned.causes):
        raise InputError("no row has a label or a cause; fill in that column and save the file")
    store.add(*returned.labels.values())
    store.sort(returned.causes.values())
    return returned


def _read_file(store: Labels, path: Path, person: str | None, encoding: str, returned: Returned) -> None:
    rows = [
        (line, {name: row[name] for name in row if name in _COLUMNS[:5] or _OWN_COLUMN.fullmatch(name)})
        for line, row in read_rows(path, encoding=encoding, known=_COLUMNS)
    ]
    columns = {name for _, row in rows for name in row}
    if "item" not in columns or not columns - {"item", "note", "reviewer"}:
        raise InputError(
            f"{path}: needs the columns `item` and `label`, as `evalfleet review --out` wrote them"
        )
    named = {person_name(free_text(row.get("reviewer"))) for _, row in rows} - {""}
    if person and named - {person_name(person)}:
        raise InputError(
            f"{path}: its reviewer column names '{min(named - {person_name(person)})}'; leave out --by"
        )
    # People write their name once, not on every row.
    owner = person or (min(named) if len(named) == 1 else None)
    for line, row in rows:
        try:
            _read_row(store, row, owner, None if named else path.stem, returned)
        except InputError as error:
            raise InputError(f"{path}:{line}: {error}") from None


def _read_row(store: Labels, row: Json, owner: str | None, file_name: str | None, returned: Returned) -> None:
    answers = {match[1]: typed(row[name]) for name in row if (match := _OWN_COLUMN.fullmatch(name))}
    own, cause = typed(row.get("label")), typed(row.get("cause"))
    if not (own or cause or any(answers.values())):
        returned.blank += 1
        return
    item, note = typed(row.get("item")) or "", free_text(row.get("note"))
    if not store.was_offered(item):
        raise InputError(
            f"the item '{item}' is on no sheet written from this store; restore the cell, or check EVALFLEET_HOME"
        )
    if cause:
        if folded(cause) not in _CAUSES:
            raise InputError(f"'{cause}' is no cause; write one of: {', '.join(get_args(Cause))}")
        returned.causes[item] = (item, _CAUSES[folded(cause)], note)
    for name, answer in answers.items():
        if answer:
            _take(store, _given(item, name, answer, note), returned, guessed=False)
    if own:
        stated = free_text(row.get("reviewer")) or owner
        if not (name := stated or file_name):
            raise InputError("the file has several reviewers and this row names none; fill in `reviewer`")
        _take(store, _given(item, name, own, note), returned, guessed=not stated)


def _given(item: str, name: str, answer: str, note: str) -> Given:
    if (label := label_in(answer)) is None:
        raise InputError(f"'{answer}' is no label; write pass or fail, or leave the cell empty")
    return Given(item, person_name(name), label, note)


def _take(store: Labels, given: Given, returned: Returned, *, guessed: bool) -> None:
    key = (given.item, given.person)
    if earlier := returned.labels.get(key):
        if earlier.label != given.label:
            raise InputError(
                f"'{given.person}' has labelled this item both pass and fail; correct one, or name each `reviewer`"
            )
    elif store.label_by(*key) not in (None, given.label):
        if guessed:  # two people's files often have the same name
            raise InputError(
                f"this would change a label of '{given.person}', a name taken from the file's;"
                " say whose labels these are with --by NAME"
            )
        returned.replaced += 1
    returned.labels[key] = given
