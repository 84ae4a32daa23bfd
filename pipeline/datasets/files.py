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
    """A mistake on a line, to which `naming` adds the file. A reader may yield it in place of a bad row."""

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
def open_text(
    path: Path, encoding: str, *, newline: str | None = None, errors: str = "strict", fix: str = _SET_ENCODING
) -> Generator[TextIO]:
    try:
        codec = codecs.lookup(encoding).name
        stream = path.open(
            encoding="utf-8-sig" if codec == "utf-8" else codec, errors=errors, newline=newline
        )
    except LookupError:
        raise InputError(
            f"{path}: '{encoding}' is not an encoding; set `encoding` to one such as cp1252 or utf-16"
        ) from None
    with stream:
        try:
            yield stream
        except UnicodeError:
            raise InputError(f"{path}: is not {encoding} text; {fix}") from None


def read_text(path: Path) -> str:
    """A prompt or a configuration, which has no `encoding` to set."""
    with naming(path), open_text(path, "utf-8", fix="save it as UTF-8") as stream:
        if "\0" in (text := stream.read()):
            raise InputError(f"{path}: holds NUL characters; save it as UTF-8")
        return text
