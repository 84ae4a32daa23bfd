"""Parquet, through the optional pyarrow."""

import math
from collections.abc import Iterator
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from ...schemas.base import Json
from ...schemas.errors import InputError
from .files import LineError
from .limits import MAX_DEPTH, TOO_DEEP

_BATCH_ROWS = 16  # few, since each may be megabytes


def parquet_rows(path: Path) -> Iterator[tuple[int, Json]]:
    try:
        from pyarrow import ArrowException
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise InputError(f"{path}: Parquet needs pyarrow; run: pip install 'evalfleet[parquet]'") from None
    try:
        with path.open("rb") as stream:
            file = ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
            names = file.schema_arrow.names
            if repeated := [name for name in names if names.count(name) > 1]:
                raise InputError(f"{path}: two columns are named {repeated[0]!r}; rename or remove one")
            batches = file.iter_batches(_BATCH_ROWS, use_threads=False)
            rows = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="strict"))
            for number, row in enumerate(rows, 1):
                yield number, _plain(row, number, 1)
    except (ArrowException, KeyError, ValueError, OverflowError) as error:
        raise InputError(f"{path}: is not readable as Parquet ({error}); export it again") from None


def _plain(value: Any, line: int, depth: int) -> Any:
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, int):
        return value if value < 2**63 else str(value)
    if isinstance(value, float):
        # NaN is how pandas writes a missing value.
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, dict | list):
        if depth > MAX_DEPTH:
            raise LineError(line, TOO_DEEP)
        if isinstance(value, list):
            return [_plain(item, line, depth + 1) for item in value]
        return {str(key): _plain(item, line, depth + 1) for key, item in value.items()}
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise LineError(line, "a column holds binary data; drop it or store it as text") from None
    if isinstance(value, Decimal):
        return f"{value:f}"
    return value.isoformat() if isinstance(value, date | time) else str(value)
