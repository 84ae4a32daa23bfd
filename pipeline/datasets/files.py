"""Opening files, and naming them in errors."""

import codecs
from collections.abc import Generator
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from pathlib import Path
from typing import TextIO

from ...schemas.errors import InputError, choices

_SET_ENCODING = "save it as UTF-8, or set `encoding` to what it is, such as cp1252, cp932 or utf-16"


class LineError(Exception):
    """A mistake on a line. `naming` adds the file."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


@contextmanager
def naming(path: Path) -> Generator[None]:
    """Turns what goes wrong in reading a file into an InputError that names it."""
    try:
        yield
    except LineError as error:
        raise InputError(f"{path}:{error.line}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}); {_path_fix(path)}") from None


def _path_fix(path: Path) -> str:
    with suppress(OSError):
        names = [file.name for file in path.parent.iterdir() if file.suffix == path.suffix]
        if path.name not in names and get_close_matches(path.name, names, n=1):
            return f"check the path: {choices(path.name, names)}"
    return "check the path"


@contextmanager
def open_text(path: Path, encoding: str, *, fix: str = _SET_ENCODING) -> Generator[TextIO]:
    try:
        codec = codecs.lookup(encoding).name
        # newline="" keeps the line breaks inside quoted cells as they are.
        stream = path.open(encoding="utf-8-sig" if codec == "utf-8" else codec, newline="")
    except LookupError:
        raise InputError(
            f"{path}: '{encoding}' is not an encoding; set `encoding` to one such as cp1252 or utf-16"
        ) from None
    with stream:
        try:
            yield stream
        except UnicodeError:
            raise InputError(f"{path}: is not {encoding} text; {fix}") from None
