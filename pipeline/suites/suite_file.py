"""A suite on disk, and mistakes traced back to its lines."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...schemas.base import Json
from ...schemas.errors import FieldError, InputError
from ...schemas.suite import Suite
from ...schemas.validation import at, validate
from ...workers.checks.values import is_blank
from ..datasets.files import read_text
from ..datasets.typed_numbers import as_settings
from ..datasets.yaml_file import read_yaml
from .references import check_references
from .slips import check_slips, refuse_file_name

_FILE_KEYS = ("prompt", "system", "content", "instructions")
_DATA_FILE_KEYS = ("messages", "schema")
_OPAQUE_KEYS = ("params", "value", "schema", "body", "result", "results", "when", "parameters")


class SuiteFile:
    def __init__(self, path: Path, given: Json | None = None, scorers: Json | None = None) -> None:
        """From Python come `given`, in place of what the file holds, and more `scorers`."""
        self.path = path
        self.folder = path.absolute().parent
        self._document = read_yaml(path) if given is None else None
        with self.locating():
            data = as_settings(self._document.data if self._document else given)
            if not isinstance(data, dict):
                raise FieldError(
                    (), "a suite is a mapping with datasets and targets; `evalfleet init` writes one"
                )
            if scorers and isinstance(own := data.get("scorers", {}), dict):
                data["scorers"] = own | scorers
            for section in filter(data.__contains__, ("targets", "scorers")):
                with at(section):
                    data[section] = self._each_with_files(data[section])
            self.suite = validate(Suite, {"name": path.stem} | data)
            check_references(self.suite)
            check_slips(self.suite, data)

    @contextmanager
    def locating(self) -> Iterator[None]:
        try:
            yield
        except FieldError as error:
            if self._document is None:
                raise
            raise InputError(f"{self.path}:{self._document.line_of(error.location)}: {error}") from None

    def _each_with_files(self, named: Any) -> Any:
        if isinstance(named, dict):
            for name in named:
                with at(name):
                    named[name] = self._with_files(named[name])
        return named

    def _with_files(self, value: Any) -> Any:
        """Put each `{file: ...}` in line, so that workers and resumed runs need no file."""
        if not isinstance(value, list | dict):
            return value
        inlined: dict[Any, Any] = {}
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            with at(key):
                if key in _FILE_KEYS + _DATA_FILE_KEYS:
                    refuse_file_name(item, self.folder)
                    if isinstance(item, dict) and item.keys() == {"file"}:
                        item = _read(self.path.parent / str(item["file"]), key)
                inlined[key] = item if key in _OPAQUE_KEYS else self._with_files(item)
        return inlined if isinstance(value, dict) else list(inlined.values())


def _read(path: Path, key: Any) -> Any:
    is_data = key in _DATA_FILE_KEYS
    content = as_settings(read_yaml(path).data, key) if is_data else read_text(path).rstrip("\n")
    if is_blank(content):
        raise InputError(f"{path}: is empty; fill it in")
    return content
