"""Log files as batches of rows. Unlike a dataset's readers, these go on after a bad row."""

import codecs
import csv
import glob
import gzip
import re
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from io import BytesIO
from itertools import chain, compress, groupby, islice
from pathlib import Path, PosixPath
from typing import IO, Any, NamedTuple

import orjson

from ...schemas.base import Json
from ...schemas.errors import InputError
from ..datasets.files import LineError, naming, open_text
from ..datasets.json_file import Refused, json_rows, parse_json
from ..datasets.limits import MAX_ROW_SIZE
from ..datasets.names import KnownNames
from ..datasets.parquet_file import parquet_rows
from ..datasets.table import HEADER_SEARCH_ROWS, find_header, is_blank
from .rejects import Rejects

_ENDING = re.compile(
    r"\.(jsonl|ndjson|json|log|csv|tsv|xlsx|parquet)(?:[.-][\d-]+)?(?:\.gz)?\Z", re.IGNORECASE
)
_BATCH_BYTES = 2**18
_BATCH_ROWS = 256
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
        with naming(path), path.open("rb") as stream:
            self.path = _Gzipped(path) if stream.read(2) == b"\x1f\x8b" else path
        ending = _ENDING.search(path.name)
        self._ending = ending[1].lower() if ending else "jsonl"
        self._encoding = encoding
        self._known = known
        self._starts: list[tuple[int, int]] = []  # line and offset of each block, for the second reading
        self.is_table = self._ending in ("csv", "tsv", "xlsx", "parquet")

    def batches(self, rejects: Rejects, wanted: Sequence[int] | None = None) -> Iterator[Batch]:
        """With `wanted`, a sorted list of lines, other lines may be passed over."""
        with naming(self.path):
            try:
                if self._ending == "parquet":
                    yield from self._batched(parquet_rows(self.path), rejects)
                elif self._ending == "xlsx":
                    from ..datasets.xlsx_file import xlsx_rows

                    yield from self._batched(xlsx_rows(self.path, self._known), rejects)
                elif self.is_table:
                    yield from self._batched(self._csv_rows(), rejects)
                else:
                    yield from self._json_batches(rejects, wanted)
            except (EOFError, zlib.error, gzip.BadGzipFile):
                raise InputError(f"{self.path}: the gzip data is cut off or damaged; copy it again") from None

    def _json_batches(self, rejects: Rejects, wanted: Sequence[int] | None) -> Iterator[Batch]:
        for first, lines in self._blocks(wanted):
            if first == 1 and self._ending == "json" and lines[0].lstrip()[:1] in (b"[", "["):
                yield from self._batched(self._array_rows(), rejects)
                return
            rows = map_with_fallback(orjson.loads, _lenient_json, lines)
            if len(lines[-1]) > MAX_ROW_SIZE:  # so long a line ends its block
                rows[-1] = _Bad(f"larger than {MAX_ROW_SIZE >> 20} MB")
            yield self._objects(range(first, first + len(lines)), rows, rejects)

    def _blocks(self, wanted: Sequence[int] | None) -> Iterator[tuple[int, list[Any]]]:
        """Consecutive lines, with the first one's number."""
        with open_text(self.path, self._encoding) as text:
            if text.encoding != "utf-8-sig":
                yield from _numbered(iter(lambda: text.readlines(_BATCH_BYTES), []))
            elif wanted is None or self._ending == "json":
                self._starts = []
                for first, lines in _numbered(iter(lambda: _byte_lines(text.buffer), [])):
                    self._starts.append((first + len(lines), text.buffer.tell()))
                    yield first, lines
            else:
                starts = [(1, 0), *self._starts]
                for block, numbers in groupby(wanted, lambda n: bisect_left(starts, (n + 1, 0)) - 1):
                    first, offset = starts[block]
                    text.buffer.seek(offset)
                    lines = _byte_lines(text.buffer)
                    yield from ((n, [lines[n - first]]) for n in numbers if n - first < len(lines))

    def _array_rows(self) -> Iterator[tuple[int, Any]]:
        line = 1
        try:
            for line, row in json_rows(self.path, self._encoding):
                yield line, _storable(row)
        except (InputError, LineError):  # its message quotes the text
            raise InputError(
                f"{self.path}: is not a valid JSON list after line {line}; export it again"
            ) from None

    def _csv_rows(self) -> Iterator[tuple[int, Any]]:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_SIZE))
        with open_text(self.path, self._encoding) as stream:
            stream.reconfigure(errors="surrogateescape")  # pyright: ignore[reportAttributeAccessIssue]
            head = list(islice(stream, 2 * HEADER_SEARCH_ROWS))
            if any("\0" in line for line in head[:1]):
                raise UnicodeError
            headers = [
                (header, mark)
                for mark in ",;\t"
                if (header := find_header(_records(head, mark, 1), self._known))
            ]
            if not headers:
                return
            header, mark = max(headers, key=lambda pair: (pair[0].known, pair[0].filled))
            names = [cell.strip() for cell in header.cells]
            if len(set(filter(None, names))) < header.filled:
                raise InputError(
                    f"{self.path}:{header.line}: two columns have one name; rename or remove one"
                )
            spaced = all(cell.startswith(" ") for cell in header.cells[1:])
            for line, cells in _records(chain(head[header.line :], stream), mark, header.line + 1, spaced):
                if cells is _BROKEN_QUOTE:
                    yield line, _Bad("a quote is not closed at the end of its cell")
                elif is_blank(cells) or cells == header.cells:
                    continue
                elif len(cells) != len(names):
                    yield line, _Bad("more or fewer cells than the header")
                else:
                    yield line, _storable(dict(compress(zip(names, cells, strict=True), names)))

    def _batched(self, rows: Iterator[tuple[int, Any]], rejects: Rejects) -> Iterator[Batch]:
        while pairs := list(islice(rows, _BATCH_ROWS)):
            yield self._objects([line for line, _ in pairs], [row for _, row in pairs], rejects)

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
_BROKEN_QUOTE: list[str] = []


def _byte_lines(stream: IO[bytes]) -> list[bytes]:
    at_start = stream.tell() == 0
    block = stream.read(_BATCH_BYTES) + stream.readline()
    if at_start and block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise UnicodeError
    return BytesIO(block.removeprefix(codecs.BOM_UTF8)).readlines()


def _numbered(blocks: Iterable[list[Any]]) -> Iterator[tuple[int, list[Any]]]:
    first = 1
    for lines in blocks:
        yield first, lines
        first += len(lines)


def _records(
    lines: Iterable[str], mark: str, first: int, spaced: bool = False
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=mark, skipinitialspace=spaced, strict=True)
    while True:
        line = first + reader.line_num
        try:
            yield line, next(reader)
        except csv.Error:
            # An open quote swallows the lines after it, and each of them is lost.
            yield from ((lost, _BROKEN_QUOTE) for lost in range(line, first + reader.line_num))
        except StopIteration:
            return


def _lenient_json(line: bytes | str) -> Any:
    """Python's own logs may hold NaN, which orjson refuses."""
    if not line.strip():
        return _BLANK
    try:
        text = line if isinstance(line, str) else line.decode()
    except UnicodeDecodeError:
        return _Bad(_NOT_TEXT)
    with suppress(ValueError, Refused):
        return _storable(parse_json(text))
    return _Bad("not valid JSON")


def _storable(row: Any) -> Any:
    try:
        return orjson.loads(orjson.dumps(row))
    except orjson.JSONEncodeError:
        return _Bad(_NOT_TEXT)
