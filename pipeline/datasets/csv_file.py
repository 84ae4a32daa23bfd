"""Text tables, separated by commas, semicolons or tabs."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TextIO

from ...schemas.base import Json
from .files import LineError, open_text
from .limits import MAX_ROW_SIZE, TOO_LARGE
from .names import KnownNames
from .table import Header, Record, find_header, is_blank, table_rows

_HEAD_SIZE = 2**16
_QUOTE_FIX = 'put the whole cell in quotes and write each " inside it as ""'


def csv_rows(path: Path, encoding: str, known: KnownNames) -> Iterator[tuple[int, Json]]:
    # The limit is the whole process's, so never lower it.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_SIZE))
    with open_text(path, encoding) as stream:
        lines = _lines(stream)
        head = _head(lines)
        separators = "\t,;" if path.suffix.lower() == ".tsv" else ",;\t"
        readings = [(header, mark) for mark in separators if (header := _header(head, mark, known))]
        if not readings:
            return
        header, separator = max(readings, key=lambda reading: _likelihood(reading[0]))
        # `id, input` shows that the space belongs to the separator. Otherwise it belongs to the text.
        spaced = len(header.cells) > 1 and all(cell.startswith(" ") for cell in header.cells[1:])
        body = chain(head[header.line - 1 :], lines)
        records = _records(body, header.line, separator, spaced)
        _, cells = next(records)
        if not is_blank(cells):
            yield from table_rows(_same_width(records, len(cells), separator), header._replace(cells=cells))


def _lines(stream: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: stream.readline(MAX_ROW_SIZE + 1), ""), 1):
        if len(line) > MAX_ROW_SIZE:
            raise LineError(number, TOO_LARGE)
        if "\0" in line:
            raise LineError(number, "holds a NUL character; remove it, or set `encoding` if this is UTF-16")
        yield line


def _head(lines: Iterator[str]) -> list[str]:
    head: list[str] = []
    size = 0
    for line in lines:
        head.append(line)
        size += len(line.strip(",;\t\r\n "))
        if size > _HEAD_SIZE:
            break
    return head


def _header(head: list[str], separator: str, known: KnownNames) -> Header | None:
    reader = csv.reader(head, delimiter=separator)
    records: list[Record] = []
    line = 1
    with suppress(csv.Error):  # the real reading reports it, with its line
        for cells in reader:
            records.append((line, cells))
            line = reader.line_num + 1
    return find_header(records, known)


def _likelihood(header: Header) -> tuple[int, bool, int, int]:
    return header.known, header.filled > 1, -header.line, header.filled


def _records(lines: Iterable[str], first: int, separator: str, spaced: bool) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=True)
    line = first
    try:
        for cells in reader:
            yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            raise LineError(line, f"{TOO_LARGE}, or close its quote") from None
        raise LineError(line, f"a quote is not closed at the end of its cell; {_QUOTE_FIX}") from None


def _same_width(records: Iterable[Record], width: int, separator: str) -> Iterator[Record]:
    """Even an empty extra cell is refused: an unquoted separator may have shifted the others."""
    for line, cells in records:
        if len(cells) != width and not is_blank(cells):
            problem = f"the header has {width} cells and this row has {len(cells)}"
            fix = f"give each column a cell, and quote text that holds {separator!r} or a line break"
            raise LineError(line, f"{problem}; {fix}")
        yield line, cells
