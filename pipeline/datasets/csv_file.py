"""Text tables, separated by commas, semicolons or tabs."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TextIO

from ...schemas.base import Json
from .files import LineError, open_text
from .limits import MAX_ROW_SIZE, TOO_LARGE
from .names import KnownNames
from .table import Header, Record, find_header, is_blank, table_rows

_HEAD_SIZE = 2**16
_OPEN_QUOTE = (
    'a quote is not closed at the end of its cell; quote the whole cell and write each " in it as ""'
)
_NUL = "holds a NUL character; remove it, or set `encoding` if this is UTF-16"


def csv_rows(
    path: Path, encoding: str, known: KnownNames, errors: str = "strict"
) -> Iterator[tuple[int, Json | LineError]]:
    # The limit is the whole process's, so never lower it.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_SIZE))
    # newline="" keeps the line breaks inside quoted cells as they are.
    with open_text(path, encoding, newline="", errors=errors) as stream:
        lines = _lines(stream)
        head = _head(lines)
        if head and "\0" in head[0]:
            raise LineError(1, _NUL)
        separators = "\t,;" if path.suffix.lower() == ".tsv" else ",;\t"
        readings = [(header, mark) for mark in separators if (header := _header(head, mark, known))]
        if not readings:
            return
        header, separator = max(readings, key=lambda reading: _likelihood(reading[0]))
        # `id, input` shows that the space belongs to the separator. Otherwise it belongs to the text.
        spaced = len(header.cells) > 1 and all(cell.startswith(" ") for cell in header.cells[1:])
        records = _records(chain(head[header.line - 1 :], lines), header.line, separator, spaced)
        if isinstance(first := next(records), LineError):
            raise first
        if not is_blank(first[1]):
            yield from table_rows(records, header._replace(cells=first[1]))


def _lines(stream: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(partial(stream.readline, MAX_ROW_SIZE + 1), ""), 1):
        if len(line) > MAX_ROW_SIZE:
            raise LineError(number, TOO_LARGE)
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


def _records(lines: Iterable[str], first: int, separator: str, spaced: bool) -> Iterator[Record | LineError]:
    """Each as wide as the first. Even an empty extra cell may come of a separator that shifted the others."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=True)
    width = 0
    while True:
        line = first + reader.line_num
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            problem = f"{TOO_LARGE}, or close its quote" if "field limit" in str(error) else _OPEN_QUOTE
            # An open quote swallows the lines after it, and each of them is lost.
            yield from (LineError(lost, problem) for lost in range(line, first + reader.line_num))
            continue
        width = width or len(cells)
        if "\0" in "".join(cells):
            yield LineError(line, _NUL)
        elif len(cells) == width or is_blank(cells):
            yield line, cells
        else:
            fix = f"give each column a cell, and quote text that holds {separator!r} or a line break"
            yield LineError(line, f"the header has {width} cells and this row has {len(cells)}; {fix}")
