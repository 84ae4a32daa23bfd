"""Finding a mapped column in a row, by its name or by a dotted path."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...schemas.base import Json
from ...schemas.errors import InputError, choices

MISSING: Any = object()
_MOST_CHOICES = 100


def look_up(row: Json, column: str) -> Any:
    """The value, or MISSING. A column whose own name has dots comes before a path."""
    if column in row:
        return row[column]
    value: Any = row
    for step in column.split("."):
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return MISSING
    return value


def without(value: Any, column: str) -> Any:
    """A copy that lacks what `look_up` would find."""
    step, _, rest = column.partition(".")
    if isinstance(value, list):
        return without({str(index): item for index, item in enumerate(value)}, column)
    if not isinstance(value, dict):
        return value
    if column in value:
        return {key: item for key, item in value.items() if key != column}
    return value | {step: without(value[step], rest)} if step in value else value


def check_columns(path: Path, columns: dict[str, str], rows: Iterable[Json]) -> None:
    """Each column must be in some row. This usually reads only the first."""
    unseen = dict(columns)
    present: set[str] = set()
    for row in rows:
        unseen = {field: column for field, column in unseen.items() if look_up(row, column) is MISSING}
        if not unseen:
            return
        if len(present) < _MOST_CHOICES:
            present.update(row)
            present.update(
                f"{name}.{key}" for name in row if isinstance(row[name], dict) for key in row[name]
            )
    if present:
        field, column = next(iter(unseen.items()))
        raise InputError(
            f"{path}: `columns` takes {field} from '{column}', which no row has; {choices(column, present)}"
        )
