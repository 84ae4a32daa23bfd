"""A suite on disk, and mistakes traced back to its lines."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...schemas.base import Json
from ...schemas.errors import FieldError, InputError
from ...schemas.suite import Suite
from ...schemas.validation import at, validate
from ..datasets.yaml_file import TypedNumber, read_yaml
from .references import check_references

_TEXT_KEYS = ("value", "name", "prompt", "system", "content", "tag", "tags", "version")
_FILE_KEYS = ("prompt", "system", "content", "instructions")
_DATA_FILE_KEYS = ("messages", "schema")
_OPAQUE_KEYS = ("params", "value", "schema", "body")


class SuiteFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.folder = path.absolute().parent
        self._document = read_yaml(path)
        with self.locating():
            data = _with_numbers(self._document.data)
            if not isinstance(data, dict):
                raise FieldError(
                    (), "a suite is a mapping with datasets and targets; `evalfleet init` writes one"
                )
            for section in data.keys() & {"targets", "scorers"}:
                with at(section):
                    data[section] = self._each_with_files(data[section])
            self.suite = validate(Suite, {"name": path.stem} | data)
            check_references(self.suite)

    @contextmanager
    def locating(self) -> Iterator[None]:
        try:
            yield
        except FieldError as error:
            raise InputError(f"{self.path}:{self._document.line_of(error.location)}: {error}") from None

    def _each_with_files(self, named: Any) -> Any:
        if isinstance(named, dict):
            for name in named:
                with at(name):
                    named[name] = self._with_files(named[name])
        return named

    def _with_files(self, value: Any) -> Any:
        """Put each `{file: ...}` in line, so that workers and resumed runs need no file."""
        if isinstance(value, list):
            return [self._with_files(item) for item in value]
        if not isinstance(value, dict):
            return value
        inlined: Json = {}
        for key, item in value.items():
            with at(key):
                if key in _FILE_KEYS + _DATA_FILE_KEYS and isinstance(item, dict) and item.keys() == {"file"}:
                    inlined[key] = _read(self.folder / str(item["file"]), as_data=key in _DATA_FILE_KEYS)
                else:
                    inlined[key] = item if key in _OPAQUE_KEYS else self._with_files(item)
        return inlined


def _read(path: Path, *, as_data: bool) -> Any:
    if as_data:
        return _with_numbers(read_yaml(path).data)
    try:
        return path.read_text(encoding="utf-8-sig").removesuffix("\n")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8; save it as UTF-8") from None


def _with_numbers(value: Any, key: str = "") -> Any:
    """`0.70` is a number, but `value: 1.10` is the text to look for."""
    if isinstance(value, TypedNumber):
        return str(value) if key in _TEXT_KEYS else float(value)
    if isinstance(value, list):
        return [_with_numbers(item, key) for item in value]
    if isinstance(value, dict):
        return {name: _with_numbers(item, name) for name, item in value.items()}
    return value
