"""What CSV and xlsx share: a grid of text with a header somewhere near the top."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from ...schemas.base import Json
from .files import LineError
from .names import KnownNames

_HEADER_SEARCH_ROWS = 30

Record = tuple[int, list[str]]


class Header(NamedTuple):
    line: int
    cells: list[str]
    known: int
    filled: int


def is_blank(cells: list[str]) -> bool:
    return not any(map(str.strip, cells))


def find_header(records: Iterable[Record], known: KnownNames) -> Header | None:
    """The first row with known names; failing that, the first with more cells than a title has."""
    best = None
    for line, cells in islice((record for record in records if not is_blank(record[1])), _HEADER_SEARCH_ROWS):
        row = Header(line, cells, known.count(cells), sum(1 for cell in cells if cell.strip()))
        if best is None or _displaces(row, best):
            best = row
    return best


def _displaces(row: Header, above: Header) -> bool:
    if above.known:
        # "ID: 12" above the table is a note. A row of data that reads "input" is no wider than its header.
        return row.known > above.known and row.filled > above.filled
    if row.known:
        # A note such as "Exported: today" may be wider than a table of one column.
        return row.known > 1 or row.filled >= above.filled or above.filled == 2
    return above.filled == 1 and row.filled > 1


def table_rows(
    records: Iterable[Record | LineError], header: Header
) -> Iterator[tuple[int, Json | LineError]]:
    """The records, which are those under the header, by column name. One that ends early has empty cells."""
    names = [cell.strip() for cell in header.cells]
    for index, name in enumerate(names):
        if name and names.index(name) != index:
            raise LineError(header.line, f"two columns are named {name!r}; rename or remove one")
    # A first column with no name is the row index that pandas and R write.
    unnamed = [index for index, name in enumerate(names) if index and not name]
    for record in records:
        if isinstance(record, LineError):
            yield record.line, record
            continue
        line, cells = record
        if is_blank(cells):
            continue
        cells += [""] * (len(names) - len(cells))
        if cells == header.cells and header.filled > 1:
            yield line, LineError(line, "the header appears again; remove this row")
        elif stray := [index for index in (*unnamed, *range(len(names), len(cells))) if cells[index].strip()]:
            problem = f"column {stray[0] + 1} has a value but no name on line {header.line}"
            yield line, LineError(line, f"{problem}; name the column or clear the cell")
        else:
            row = dict(zip(names, cells, strict=False))
            row.pop("", None)
            yield line, row
