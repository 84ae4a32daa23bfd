"""Any supported file as a stream of rows."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import orjson

from ...schemas.base import Json
from ...schemas.errors import InputError
from .files import LineError, naming
from .json_file import json_rows
from .limits import MAX_ROW_SIZE, TOO_LARGE
from .names import KnownNames

TABLE_ENDINGS = (".csv", ".tsv", ".xlsx", ".parquet")
JSON_ENDINGS = (".jsonl", ".ndjson", ".json")
ENDINGS = (*JSON_ENDINGS, ".yaml", ".yml", *TABLE_ENDINGS)


def read_rows(
    path: Path, *, encoding: str = "utf-8", known: Collection[str] = ()
) -> Iterator[tuple[int, Json]]:
    """Each row with the line it starts on, or its row number in xlsx and Parquet.

    `known` are the names that the caller will use. Other spellings of them are resolved, and they
    tell a table's header from a title.
    """
    known_names = KnownNames(known)
    keys: list[str] = []
    names: list[str] = []
    ending = path.suffix.lower()
    is_json = ending in JSON_ENDINGS  # whose reader sees the size of each row's text
    with naming(path):
        for line, row in raw_rows(path, ending, encoding, known_names):
            if isinstance(row, LineError):
                raise row
            if type(row) is not dict:
                raise LineError(line, 'the row has no named fields; write it as {"input": "..."}')
            if not is_json and len(orjson.dumps(row)) > MAX_ROW_SIZE:
                raise LineError(line, TOO_LARGE)
            if list(row) != keys:  # most rows have the keys of the one before
                keys = list(row)
                names = _resolve(keys, known_names, line)
            if row:
                yield line, row if names == keys else dict(zip(names, row.values(), strict=True))


def raw_rows(
    path: Path, ending: str, encoding: str, known: KnownNames, errors: str = "strict"
) -> Iterator[tuple[int, Any]]:
    """Unchecked, and with a LineError in place of a bad row. A reader is imported when it is needed."""
    if ending in JSON_ENDINGS:
        return json_rows(path, encoding)
    match ending:
        case ".csv" | ".tsv":
            from .csv_file import csv_rows

            return csv_rows(path, encoding, known, errors)
        case ".yaml" | ".yml":
            from .yaml_file import yaml_rows

            return yaml_rows(path, encoding)
        case ".xlsx":
            from .xlsx_file import xlsx_rows

            return xlsx_rows(path, known)
        case ".parquet":
            from .parquet_file import parquet_rows

            return parquet_rows(path)
        case _:
            raise InputError(f"{path}: the ending gives no known format; save it as {', '.join(ENDINGS)}")


def _resolve(keys: list[str], known: KnownNames, line: int) -> list[str]:
    names = known.resolve(keys)
    first: dict[str, str] = {}
    for key, name in zip(keys, names, strict=True):
        if first.setdefault(name, key) != key:
            raise LineError(
                line, f"{first[name]!r} and {key!r} both stand for {name!r}; rename or remove one"
            )
    return names
