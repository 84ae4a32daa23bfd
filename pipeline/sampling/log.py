"""One log, whatever its form, as requests with a plain log's fields."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import orjson
import xxhash

from ...schemas.base import Json, as_text, digest
from ...schemas.errors import InputError
from ...schemas.sampling import Sampling
from ..datasets.columns import MISSING, look_up, without
from ..datasets.names import KnownNames, folded
from .conversations import decoded, unwrapped
from .formats import READERS, SIGNS, TRACED, Step, detect
from .log_files import Batch, LogFile
from .rejects import Rejects

# A field's usual names, best first.
_NAMES = {
    "id": ("id", "request_id"),
    "timestamp": ("timestamp", "time", "created_at", "ts", "@timestamp"),
    "input": ("input",),
    "output": ("output",),
    "feedback": ("feedback", "user_feedback", "rating", "thumbs"),
}
_ROWS_TO_DETECT = 100


class Log:
    def __init__(self, path: Path, settings: Sampling) -> None:
        roots = [column.partition(".")[0] for column in settings.columns.values()]
        known = KnownNames([*chain(*_NAMES.values()), *SIGNS, *settings.columns.values(), *roots])
        self.path = path
        self.file = LogFile(path, settings.encoding, known)
        self._settings = settings
        head = next((batch.rows for batch in self.file.batches(Rejects()) if batch.rows), [])
        self.format: str = settings.format
        if self.format == "auto":
            votes = Counter(map(detect, head[:_ROWS_TO_DETECT]))
            self.format = "plain" if settings.columns or not votes else votes.most_common(1)[0][0]
        if self.format != "plain" and settings.columns:
            raise InputError(
                f"`columns` maps the fields of plain logs, not {self.format}; remove it or `format`"
            )
        self.is_traced = self.format in TRACED
        if self.is_traced and settings.duplicates == "content":
            raise InputError(f"{path}: traces are told apart by their id; remove `duplicates: content`")
        self._columns = _find_columns(head if self.format == "plain" else [], settings.columns)

    def column(self, rows: list[Json], field: str) -> list[Any]:
        """MISSING where a row lacks it."""
        name = self._columns.get(field, field)
        if "." not in name:
            return list(map(dict.get, rows, repeat(name), repeat(MISSING)))
        if self.file.is_table:
            rows = [_opened(row, name) for row in rows]
        return [look_up(row, name) for row in rows]

    def steps(self, batch: Batch, rejects: Rejects) -> Iterator[tuple[int, Step]]:
        for line, row in zip(*batch, strict=True):
            try:
                steps = list(READERS[self.format](row))
            except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
                rejects.add(self.path, line, f"not in the {self.format} form")
                continue
            if self.is_traced and not all(step.trace for step in steps):
                rejects.add(self.path, line, "no trace id")
            else:
                yield from ((line, step) for step in steps)

    def keys(self, rows: list[Json]) -> list[int]:
        """Equal for duplicates. The lowest keys make the sample, so the order of rows does not matter."""
        if self._settings.duplicates == "content":
            pairs = zip(self.column(rows, "input"), self.column(rows, "output"), strict=True)
            return self.hashes([_fingerprint(pair) for pair in pairs])
        ids = self.column(rows, "id")
        kinds = set(map(type, ids))
        if kinds == {int}:
            return self.hashes(list(map(str, ids)))
        if kinds == {str} and all(stripped := [text.strip() for text in ids]):
            return self.hashes(stripped)
        return self.hashes([identity(given, row) for given, row in zip(ids, rows, strict=True)])

    def hashes(self, ids: list[str]) -> list[int]:
        return list(map(xxhash.xxh3_64_intdigest, map(str.encode, ids), repeat(self._settings.seed)))

    def plain_request(self, row: Json) -> Json:
        """The row with its mapped fields under their own names."""
        mapped = {field: self.column([row], field)[0] for field in self._columns}
        for field, column in self._columns.items():
            if mapped[field] is not MISSING:
                row = without(_opened(row, column), column)
        request = {field: value for field, value in mapped.items() if value is not MISSING}
        request |= {name: value for name, value in row.items() if name not in mapped and value != {}}
        if self.file.is_table:
            for field in ("input", "output"):
                if isinstance(messages := decoded(request.get(field)), list):
                    request[field] = messages
            if isinstance(feedback := request.get("feedback"), str):
                with suppress(orjson.JSONDecodeError):
                    request["feedback"] = orjson.loads(feedback)
        for field in ("input", "output"):
            value = request.get(field)
            if isinstance(value, dict) and ("role" in value or list(value) == ["messages"]):
                request[field] = unwrapped(value)
        return request


def as_row(step: Step) -> Json:
    return (step.request or {}) | {"id": step.trace, "timestamp": step.start}


def identity(given: Any, row: Json) -> str:
    """A row with no id gets one from all that it holds."""
    text = (
        "" if given is MISSING or given is None or isinstance(given, list | dict) else as_text(given).strip()
    )
    return text or _fingerprint(row)


def _fingerprint(value: Any) -> str:
    try:
        return digest(value)[:16]
    except TypeError:  # nested too deeply for orjson to write, or lacking a field
        return ""


def _opened(row: Json, column: str) -> Json:
    """In a table, a path may lead into a cell that holds JSON."""
    root = column.partition(".")[0]
    return row | {root: decoded(row[root])} if column not in row and root in row else row


def _find_columns(head: list[Json], mapped: dict[str, str]) -> dict[str, str]:
    present = dict.fromkeys(name for row in head for name in row)
    spelling = {folded(name): name for name in present}

    def spelled(name: str) -> str | None:
        return name if name in present else spelling.get(folded(name))

    usual = {field: next(filter(None, map(spelled, names)), field) for field, names in _NAMES.items()}
    return usual | {field: spelled(column) or column for field, column in mapped.items()}
