"""Where each request is, on disk, so that duplicates are found exactly in bounded memory.

It holds only numbers: nothing of a log's text is written.
"""

from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

Entries = NDArray[Any]
ENTRY = np.dtype(
    [("key", "u8"), ("time", "f8"), ("line", "i8"), ("file", "i4"), ("stratum", "i4"), ("role", "i8")]
)
# An entry's role: a whole request; a step that can stand for its trace; a step that cannot.
WHOLE, HEAD, CHILD = range(3)
OUTSIDE = -1  # the stratum of a trace outside the window

_RUN_ENTRIES = 2**17
_PARTS = 256


class Index:
    """Runs of entries, each split by the key's first byte. One part of every run is read at a time."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._pending: list[bytes] = []
        self._pending_count = 0
        self._bounds: list[NDArray[np.int64]] = []

    def add(self, entries: Entries) -> None:
        self._pending.append(entries.tobytes())
        self._pending_count += len(entries)
        if self._pending_count >= _RUN_ENTRIES:
            self._write_run()

    def parts(self) -> Iterator[Entries]:
        """By key, and within a key the one that stands for the request first."""
        self._write_run()
        for part in range(_PARTS):
            entries = np.frombuffer(
                b"".join(self._read(*run[part : part + 2]) for run in self._bounds), ENTRY
            )
            entries = entries.take(np.argsort(entries["key"]))
            repeats = np.flatnonzero(entries["key"][1:] == entries["key"][:-1])
            tied = np.union1d(repeats, repeats + 1)
            ties = entries.take(tied)
            entries[tied] = ties.take(
                np.lexsort([ties[name] for name in ("line", "file", "time", "role", "key")])
            )
            if len(entries):
                yield entries

    def _write_run(self) -> None:
        if not self._pending:
            return
        entries = np.frombuffer(b"".join(self._pending), ENTRY)
        self._pending, self._pending_count = [], 0
        parts = (entries["key"] >> 56).astype(np.uint8)
        ends = np.cumsum(np.bincount(parts, minlength=_PARTS)) * ENTRY.itemsize
        self._bounds.append(self._file.seek(0, 2) + np.concatenate([[0], ends]))
        self._file.write(entries.take(np.argsort(parts, kind="stable")).tobytes())

    def _read(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        return self._file.read(end - start)


def differs_from_previous(entries: Entries, field: str) -> NDArray[np.bool_]:
    return np.concatenate([[True], entries[field][1:] != entries[field][:-1]])
