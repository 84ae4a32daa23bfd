"""Excel workbooks. Cells become the text that was typed, as in a CSV file."""

import re
import warnings
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from datetime import date, datetime, time
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile
from zlib import error as ZlibError

from openpyxl import Workbook, load_workbook
from openpyxl.cell.read_only import EMPTY_CELL

from ...schemas.base import Json
from ...schemas.errors import InputError
from .files import LineError
from .names import KnownNames
from .table import Header, Record, find_header, table_rows

Cells = tuple[Any, ...]

_PADDED = re.compile(r"(0+)(?:\.(0+))?(%?)")
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-F])_")


def xlsx_rows(path: Path, known: KnownNames) -> Iterator[tuple[int, Json | LineError]]:
    try:
        with _open(path, values=True) as book:
            if found := _find_table(path, book, known):
                title, header = found
                with closing(_formulas(path, title)) as formulas:
                    yield from table_rows(_checked_records(book[title], formulas, header, known), header)
    except (BadZipFile, ZlibError, ParseError, KeyError, ValueError) as error:
        raise InputError(f"{path}: is not a readable workbook ({error}); save it again as .xlsx") from None


@contextmanager
def _open(path: Path, *, values: bool) -> Iterator[Workbook]:
    with path.open("rb") as file:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions that we do not read
            book = load_workbook(file, read_only=True, data_only=values)
        yield book


def _find_table(path: Path, book: Workbook, known: KnownNames) -> tuple[str, Header] | None:
    """The visible sheet with the most known columns."""
    headers = {
        sheet.title: header
        for sheet in book.worksheets
        if sheet.sheet_state == "visible" and (header := find_header(_records(sheet), known))
    }
    if not headers:
        return None
    most = max(header.known for header in headers.values())
    titles = [title for title, header in headers.items() if header.known == most]
    if most and len(titles) > 1:
        raise InputError(
            f"{path}: the sheets {titles[0]!r} and {titles[1]!r} both hold rows; "
            "hide one, or save each as its own file"
        )
    return titles[0], headers[titles[0]]


def _cells(sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # some writers state a wrong size, which would cut rows off
    return sheet.iter_rows()


def _records(sheet: Any) -> Iterator[Record]:
    for line, cells in enumerate(_cells(sheet), 1):
        yield line, [_text(cell) for cell in cells]


def _formulas(path: Path, title: str) -> Generator[tuple[int, Cells]]:
    """openpyxl shows a cell's value or its formula, never both. This reads only as far as it is asked to."""
    with _open(path, values=False) as book:
        yield from enumerate(_cells(book[title]), 1)


def _checked_records(
    sheet: Any, formulas: Iterator[tuple[int, Cells]], header: Header, known: KnownNames
) -> Iterator[Record]:
    """Refuses a failed or never calculated formula in a column that the caller uses."""
    used = [index for index, name in enumerate(header.cells) if name in known]
    for line, cells in islice(enumerate(_cells(sheet), 1), header.line, None):
        sources: Cells = ()
        for index in used:
            if index >= len(cells) or (cell := cells[index]) is EMPTY_CELL:
                continue
            if cell.data_type == "e":
                raise LineError(
                    line, f"cell {cell.coordinate} shows the error {cell.value}; correct or clear it"
                )
            if cell.value is None and cell.data_type == "n":
                sources = sources or next(row for number, row in formulas if number == line)
                if sources[index].data_type == "f":
                    fix = "open and save the file in Excel"
                    raise LineError(line, f"cell {cell.coordinate} is a formula with no result; {fix}")
        yield line, [_text(cell) for cell in cells]


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return _ESCAPED_CONTROL.sub(lambda found: chr(int(found[1], 16)), value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float):
        return _number(value, cell.number_format)
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, time) and not value.second and "s" not in cell.number_format:
        return value.isoformat("minutes")
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _number(value: float, number_format: str) -> str:
    """Excel keeps `007` as 7 with the format `000`. A format pads here, but never rounds."""
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")  # Excel's own precision
    padded = _PADDED.fullmatch(number_format)
    digits, decimals, percent = padded.groups("") if padded else ("", "", "")
    whole, _, fraction = f"{abs(number).scaleb(2 if percent else 0):f}".partition(".")
    fraction = fraction.ljust(len(decimals), "0")
    sign = "-" if number < 0 else ""
    return f"{sign}{whole.zfill(len(digits))}{'.' if fraction else ''}{fraction}{percent}"
