"""Rows as cases: mapped, filled from other tools' field names, checked and given an id."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from ...schemas.base import Json, digest
from ...schemas.case import Case
from ...schemas.dataset import Dataset
from ...schemas.errors import FieldError, InputError
from .columns import MISSING, check_columns, look_up, without
from .fields import parse_cell, parse_input_cell, read_id, read_input, read_tags, scalar_text
from .names import KnownTags, folded
from .other_tools import (
    METADATA,
    OTHER_NAMES,
    join_deepeval_trace,
    lift_metadata,
    read_alternatives,
    unwrap_item,
)
from .rows import TABLE_ENDINGS, read_rows
from .typed_numbers import as_settings, with_floats

_TOOL_FIELDS = ("expected_tools", "expected_args")
_STRUCTURED = ("context", "rubric_criteria", "scorers", *_TOOL_FIELDS)
_DECLARED = ("id", "input", "expected", "tags", "expected_output_pattern", "expected_behavior", *_STRUCTURED)
KNOWN_FIELDS = (*_DECLARED, *(name for names in OTHER_NAMES.values() for name in names))
_ID_LENGTH = 16
_NOT_IDS = ("", "total", "totals", "grand total", "sum", "average")


class Row(NamedTuple):
    line: int
    case: Case
    named: bool
    """False if the id was made from the content."""


def read_cases(
    dataset: Dataset,
    folder: Path,
    *,
    uses: Collection[str] = (),
    outputs: Collection[str] = (),
    tags: Collection[str] = (),
) -> Iterator[Row]:
    """`uses` are the fields that templates and targets read; `outputs` those with recorded outputs.

    `tags` are those that the run selects by. Other spellings of them are resolved.
    """
    known_tags = KnownTags(tags)
    path = folder / dataset.path
    builder = _CaseBuilder(dataset.columns, uses, outputs, table=path.suffix.lower() in TABLE_ENDINGS)
    if dataset.columns:
        rows = read_rows(path, encoding=dataset.encoding, known=builder.known)
        check_columns(path, dataset.columns, (builder.respell(row) for _, row in rows))
    line = 0
    for line, row in read_rows(path, encoding=dataset.encoding, known=builder.known):
        try:
            case, named = builder.build(row)
        except FieldError as error:
            raise InputError(f"{path}:{line}: {error}") from None
        if tags and case.tags:
            case.tags[:] = known_tags.resolve(case.tags)
        yield Row(line, case, named)
    if not line:
        raise InputError(f"{path}: holds no case; add at least one row")


def case_of(fields: Json, *, outputs: Collection[str]) -> Case:
    """One case that is in no file."""
    return _CaseBuilder({}, (), outputs, table=False).build(fields)[0]


class _CaseBuilder:
    def __init__(
        self, columns: dict[str, str], uses: Collection[str], outputs: Collection[str], *, table: bool
    ) -> None:
        roots = [column.partition(".")[0] for column in columns.values()]
        wanted = [*sorted(outputs), *sorted(uses)]
        # The reader is given one spelling of each name, and the others are copied from that.
        spelling: dict[str, str] = {}
        for name in (*KNOWN_FIELDS, *columns.values(), *roots, *wanted):
            spelling.setdefault(folded(name), name)
        self.known = list(spelling.values())
        self._columns = columns
        self._respelled = {
            name: known
            for name in (*columns.values(), *roots, *wanted)
            if (known := spelling[folded(name)]) != name
        }
        self._table = table
        self._unwraps = "item" not in roots
        self._uses = sorted({*uses} - {*_DECLARED})
        self._outputs = {*outputs, *(columns[name] for name in outputs if name in columns)}
        self._outputs |= {self._respelled[name] for name in self._outputs if name in self._respelled}
        self._optional = frozenset(_DECLARED) - self._outputs
        self._fills = {
            name: field
            for field, names in OTHER_NAMES.items()
            for name in names
            if field not in columns and name not in self._outputs
        }
        # A column that was copied counts once, under its field.
        sources = {spelling[folded(column)] for column in columns.values()} | set(columns.values())
        self._not_content = {"id", "tags", *self._outputs, *((sources | set(self._respelled)) - set(columns))}

    def respell(self, row: Json) -> Json:
        for name, known in self._respelled.items():
            if known in row:
                row.setdefault(name, row[known])
        return row

    def build(self, row: Json) -> tuple[Case, bool]:
        derived = unwrap_item(row) if "item" in row and self._unwraps else []
        if not row.keys().isdisjoint(METADATA):
            derived += lift_metadata(row, self._uses)
        if "tools_called" in row and "actual_output" in self._outputs:
            derived += join_deepeval_trace(row)
        if self._respelled:
            self.respell(row)
        if self._columns:
            self._map_columns(row)
        has_input_column = self._table and ("input" in row or not row.keys().isdisjoint(OTHER_NAMES["input"]))
        self._drop_empty(row)
        copied = () if self._fills.keys().isdisjoint(row) else self._fill_from_other_names(row)
        if copied:
            derived += [*copied, *read_alternatives(row, copied)]
        if self._table:
            _parse_cells(row)
        _read_own_fields(row)
        if has_input_column and "input" not in row and row.get("id", "").casefold() in _NOT_IDS:
            raise FieldError(
                ("input",), "is empty, as in a row of totals or units; remove the row or give it an id"
            )
        named = bool(row.get("id"))
        if not named:
            row["id"] = self._content_id(row, derived)
        try:
            return Case.model_validate(row), named
        except ValidationError as error:  # only `scorers` is still unchecked
            fix = 'write it as {"name": {"type": "contains", "value": "..."}}'
            raise FieldError(error.errors()[0]["loc"], f"is not an object; {fix}") from None

    def _map_columns(self, row: Json) -> None:
        mapped = {field: look_up(row, column) for field, column in self._columns.items()}
        for field, value in mapped.items():
            if value is MISSING:
                row.pop(field, None)
            else:
                row[field] = value

    def _drop_empty(self, row: Json) -> None:
        if self._table or None in row.values():
            for name in self._optional.intersection(row):
                if self._is_empty(row[name]):
                    del row[name]

    def _is_empty(self, value: object) -> bool:
        return value is None or (self._table and isinstance(value, str) and not value.strip())

    def _fill_from_other_names(self, row: Json) -> list[str]:
        """Returns the names that were copied from."""
        copied: list[str] = []
        for name, field in self._fills.items():
            if name in row and field not in row and not self._is_empty(row[name]):
                row[field] = row[name]
                copied.append(name)
        return copied

    def _content_id(self, row: Json, copied: Collection[str]) -> str:
        """Tables have only text and cannot leave a field out, so numbers count as text and "" as absent."""
        for column in self._columns.values():
            if column not in row:
                row = without(row, column)
        # Names are folded since their spelling depends on `uses`. Pairs keep two that fold alike apart.
        content = sorted(
            (folded(name), value if type(value) is str else _canonical(value))
            for name, value in row.items()
            if name not in self._not_content and name not in copied and value not in (None, "", {})
        )
        return digest(content)[:_ID_LENGTH]


def _canonical(value: object) -> str:
    return digest(value) if isinstance(value, list | dict) else scalar_text(value)


def _parse_cells(row: Json) -> None:
    for name in (*_STRUCTURED, *OTHER_NAMES["context"]):
        if isinstance(row.get(name), str):
            row[name] = parse_cell(name, row[name])
    if isinstance(row.get("input"), str):
        row["input"] = parse_input_cell(row["input"])


def _read_own_fields(row: Json) -> None:
    if "id" in row:
        row["id"] = read_id(row["id"])
    if type(row.get("input", "")) is not str:
        row["input"] = read_input(row["input"])
    if "tags" in row:
        row["tags"] = read_tags(row["tags"])
    if "scorers" in row:
        row["scorers"] = as_settings(row["scorers"], "scorers")
    for name in _TOOL_FIELDS:
        if name in row:
            # They are compared with a model's JSON, where 10.50 is a number.
            row[name] = with_floats(row[name])
