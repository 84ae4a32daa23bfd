"""Where a report or an export is written."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from ...schemas.errors import InputError


@contextmanager
def destination(path: Path | None, encoding: str = "utf-8") -> Iterator[TextIO]:
    """The file, or without one standard output, which is UTF-8 whatever the locale."""
    if path is None:
        stream = io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8", newline="")
        try:
            yield stream
        finally:
            stream.detach().flush()
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("w", buffering=2**20, encoding=encoding, newline="")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose another --out") from None
    with file:
        yield file
