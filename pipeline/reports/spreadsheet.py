"""Writes tables as CSV or xlsx. Whatever text a cell holds, a spreadsheet shows it and never runs it."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from ...schemas.errors import InputError

Cell = str | int | float | bool | None
Rows = Iterable[Sequence[Cell]]

LONGEST_CELL = 32_767
_FORMULA = re.compile(r"[\t\r\n]|[\s\x00-\x1f\ufeff]*[=+\-@＝＋－＠]")
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")
_NARROW, _WIDE = 24, 60


def without_controls(text: str) -> str:
    """What XML cannot hold, or a terminal would obey, is replaced. Tabs and line breaks stay."""
    return _CONTROLS.sub("\ufffd", text)


def csv_cell(value: Cell) -> Cell:
    """Text that could be taken for a formula gets an apostrophe in front. Numbers stay numbers."""
    if not isinstance(value, str):
        return value
    return ("'" if _FORMULA.match(value) else "") + without_controls(value)


def fitted(text: str) -> str:
    """No longer than Excel's cells, which count UTF-16 units. A cut is marked."""
    units = text.encode("utf-16-le")
    if len(units) < 2 * LONGEST_CELL:
        return text
    kept = units[: 2 * (LONGEST_CELL - 100)].decode("utf-16-le", "ignore")
    return f"{kept}\n[cut here: {len(text) - len(kept):,} more characters do not fit in a cell]"


def write_csv(stream: TextIO, header: Sequence[str], rows: Rows) -> None:
    """Open the stream with newline=""."""
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(csv_cell, header))
    writer.writerows(map(csv_cell, row) for row in rows)


def check_new_sheet(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"{path}: a sheet's name must end in .xlsx or .csv")
    if path.exists():
        raise InputError(f"{path} exists, and may hold someone's work; choose another name or remove it")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}; make it first")


def write_sheet(
    path: Path,
    header: Sequence[str],
    rows: Rows,
    *,
    wide: Iterable[str] = (),
    choices: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """By the file's ending. In xlsx, `wide` columns get more room, and `choices` become drop-down lists."""
    if path.suffix.lower() == ".xlsx":
        _write_xlsx(path, header, rows, set(wide), choices or {})
    else:
        with path.open("w", encoding="utf-8-sig", newline="") as stream:  # Excel needs the mark to see UTF-8
            write_csv(stream, header, rows)


def _write_xlsx(
    path: Path, header: Sequence[str], rows: Rows, wide: set[str], choices: Mapping[str, Sequence[str]]
) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook(write_only=True)
    sheet: Any = book.create_sheet()
    sheet.freeze_panes = "A2"
    for number, name in enumerate(header, 1):
        letter = get_column_letter(number)
        sheet.column_dimensions[letter].width = _WIDE if name in wide else _NARROW
        if name in choices:
            listed, cells = ",".join(choices[name]), f"{letter}2:{letter}1048576"
            sheet.data_validations.append(
                DataValidation(type="list", formula1=f'"{listed}"', allow_blank=True, sqref=cells)
            )
    wrapped = Alignment(wrap_text=True, vertical="top")

    def cell(value: Cell) -> object:
        if not value or not isinstance(value, str):
            return None if value == "" else value
        made: Any = WriteOnlyCell(sheet, fitted(without_controls(value)))
        made.data_type, made.alignment = "s", wrapped
        if _FORMULA.match(value):
            made.quotePrefix = True  # so that it stays text after someone edits it
        return made

    sheet.append([cell(name) for name in header])
    for row in rows:
        sheet.append([cell(value) for value in row])
    book.save(path)
