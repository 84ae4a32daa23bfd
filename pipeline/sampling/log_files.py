"""Log files as batches of rows. Where a dataset is refused for a bad row, a log goes on."""

import glob
import gzip
import re
import zlib
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress, groupby, islice
from pathlib import Path, PosixPath
from typing import Any, NamedTuple, TextIO

import orjson

from ...schemas.base import Json
from ...schemas.errors import InputError
from ..datasets.files import LineError, naming, open_text
from ..datasets.json_file import Refused, parse_json
from ..datasets.limits import MAX_ROW_SIZE, TOO_LARGE
from ..datasets.names import KnownNames
from ..datasets.rows import TABLE_ENDINGS, raw_rows
from ..datasets.typed_numbers import with_floats
from .rejects import Rejects

_ENDING = re.compile(
    r"(\.(?:jsonl|ndjson|json|log|csv|tsv|xlsx|parquet))(?:[.-][\d-]+)?(?:\.gz)?\Z", re.IGNORECASE
)
_LIST_OF_ROWS = re.compile(r"\s*\[\s*[{\]]")
_BLOCK_SIZE = 2**19
_BATCH_ROWS = 256
_KEEP_BAD_BYTES = "surrogateescape"  # so that they cost one row and not the file
_NOT_JSON = "not valid JSON"
_NOT_TEXT = "not text in the given `encoding`"


class Batch(NamedTuple):
    lines: Sequence[int]
    rows: list[Json]


class _Gzipped(PosixPath):
    """Lets any reader of paths read through gzip."""

    def open(self, mode: str = "rt", **options: Any) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        return gzip.open(str(self), mode, **options)


def find_logs(names: Iterable[str], folder: Path) -> list[Path]:
    found: dict[Path, Path] = {}
    for name in names:
        path = folder / name
        if path.is_dir():
            paths = [file for file in path.rglob("[!.]*") if _ENDING.search(file.name)]
        elif path.exists():
            paths = [path]
        else:
            paths = [folder / match for match in glob.glob(name, root_dir=folder, recursive=True)]  # noqa: PTH207
        # A pipe will not do, since logs are read twice.
        if not (files := [file for file in paths if file.is_file()]):
            raise InputError(
                f"{path}: no log file is there; name a JSONL, CSV, xlsx or Parquet file, or their folder"
            )
        found |= {file.resolve(): file for file in files}
    return [found[real] for real in sorted(found)]


def map_with_fallback(
    quick: Callable[[Any], Any], careful: Callable[[Any], Any], values: list[Any]
) -> list[Any]:
    """Maps at the speed of C, and leaves it only for the values that `quick` refuses."""
    results: list[Any] = []
    remaining = iter(values)
    while len(results) < len(values):
        try:
            results.extend(map(quick, remaining))
        except (ValueError, TypeError):
            results.append(careful(values[len(results)]))
    return results


class LogFile:
    def __init__(self, path: Path, encoding: str, known: KnownNames) -> None:
        self.path = _Gzipped(path) if path.suffix.lower() == ".gz" else path
        ending = _ENDING.search(path.name)
        self._ending = ending[1].lower() if ending else ".jsonl"
        self._encoding = encoding
        self._known = known
        # Each block's first line and position, for the second reading.
        self._firsts: list[int] = []
        self._positions: list[int] = []
        self.is_table = self._ending in TABLE_ENDINGS

    def batches(self, rejects: Rejects, wanted: Sequence[int] | None = None) -> Iterator[Batch]:
        """With `wanted`, a sorted list of lines from an earlier reading, other lines may be passed over."""
        with naming(self.path):
            try:
                for lines, rows in self._table() if self.is_table else self._json(wanted):
                    yield self._objects(lines, rows, rejects)
            except (EOFError, zlib.error, gzip.BadGzipFile):
                raise InputError(f"{self.path}: the gzip data is cut off or damaged; copy it again") from None

    def _table(self) -> Iterator[tuple[Sequence[int], list[Any]]]:
        rows = raw_rows(self.path, self._ending, self._encoding, self._known, _KEEP_BAD_BYTES)
        return _batched((line, _table_row(row)) for line, row in rows)

    def _json(self, wanted: Sequence[int] | None) -> Iterator[tuple[Sequence[int], list[Any]]]:
        with open_text(self.path, self._encoding, errors=_KEEP_BAD_BYTES) as stream:
            if _LIST_OF_ROWS.match(stream.read(1000)):
                yield from _batched(self._list_items())
                return
            stream.seek(0)
            blocks = self._every_line(stream) if wanted is None else self._lines_at(stream, wanted)
            for lines, texts in blocks:
                rows = map_with_fallback(orjson.loads, _lenient_json, texts)
                if len(texts[-1]) > MAX_ROW_SIZE:  # so long a line ends its block
                    rows[-1] = _Bad(TOO_LARGE)
                yield lines, rows

    def _every_line(self, stream: TextIO) -> Iterator[tuple[Sequence[int], list[str]]]:
        self._firsts, self._positions = [1], [0]
        while texts := _block(stream):
            first = self._firsts[-1]
            self._firsts.append(first + len(texts))
            self._positions.append(stream.tell())
            yield range(first, first + len(texts)), texts

    def _lines_at(self, stream: TextIO, wanted: Sequence[int]) -> Iterator[tuple[Sequence[int], list[str]]]:
        for block, lines in groupby(wanted, lambda line: bisect(self._firsts, line) - 1):
            stream.seek(self._positions[block])
            first, texts = self._firsts[block], _block(stream)
            yield from (([line], [texts[line - first]]) for line in lines if line - first < len(texts))

    def _list_items(self) -> Iterator[tuple[int, Any]]:
        try:
            for line, row in raw_rows(self.path, ".json", self._encoding, self._known):
                yield line, _Bad(_NOT_JSON) if isinstance(row, LineError) else with_floats(row)
        except LineError as error:  # its message quotes the text
            raise LineError(error.line, "is not a valid JSON list; export it again") from None

    def _objects(self, lines: Sequence[int], rows: list[Any], rejects: Rejects) -> Batch:
        if set(map(type, rows)) <= {dict}:
            return Batch(lines, rows)
        good = [type(row) is dict for row in rows]
        for line, row in zip(lines, rows, strict=True):
            if type(row) is not dict and row is not _BLANK:
                rejects.add(self.path, line, row.reason if type(row) is _Bad else "not a JSON object")
        return Batch(list(compress(lines, good)), list(compress(rows, good)))


class _Bad(NamedTuple):
    reason: str


_BLANK = object()


def _block(stream: TextIO) -> list[str]:
    text = stream.read(_BLOCK_SIZE) + stream.readline()
    return text.removesuffix("\n").split("\n") if text else []


def _batched(rows: Iterator[tuple[int, Any]]) -> Iterator[tuple[Sequence[int], list[Any]]]:
    while pairs := list(islice(rows, _BATCH_ROWS)):
        yield [line for line, _ in pairs], [row for _, row in pairs]


def _lenient_json(text: str) -> Any:
    """Python's own logs may hold NaN, which orjson refuses."""
    try:
        return parse_json(text) if text.strip() else _BLANK
    except UnicodeEncodeError:
        return _Bad(_NOT_TEXT)
    except (ValueError, Refused):
        return _Bad(_NOT_JSON)


def _table_row(row: Json | LineError) -> Json | _Bad:
    if isinstance(row, LineError):
        return _Bad(str(row).partition(";")[0])
    try:
        orjson.dumps(row)
    except orjson.JSONEncodeError:
        return _Bad(_NOT_TEXT)
    return row
