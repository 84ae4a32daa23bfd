"""Replies by the hash of their request, on this machine's disk."""

import asyncio
import logging
import sqlite3
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import diskcache
from diskcache.core import MODE_RAW

DISK_LIMIT_BYTES = 10 * 2**30
log = logging.getLogger(__name__)


class Cache(Protocol):
    async def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, value: bytes, ttl_s: float) -> None: ...

    async def close(self) -> None: ...


class _BytesOnly(diskcache.Disk):
    """diskcache unpickles or opens whatever a row tells it to. This trusts no row."""

    def put(self, key: str) -> Any:
        return key, True

    def get(self, key: Any, raw: bool) -> Any:
        return key

    def store(self, value: bytes, read: bool, key: Any = None) -> Any:
        return 0, MODE_RAW, None, value

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> bytes:
        if mode != MODE_RAW or filename is not None or not isinstance(value, bytes):
            raise OSError("not a plain entry")  # which diskcache takes for a miss
        return value

    def remove(self, file_path: str) -> None:
        pass


def open_disk(home: Path) -> diskcache.Cache:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return diskcache.Cache(
        str(home / "cache"),
        disk=_BytesOnly,
        size_limit=DISK_LIMIT_BYTES,
        cull_limit=0,  # culling on every write would double its cost; `DiskCache` culls now and then
        sqlite_mmap_size=0,  # the defaults for these two let each process grow by 96 MB
        sqlite_cache_size=2000,  # pages
    )


class DiskCache:
    """Writes the replies of one turn of the event loop in one transaction."""

    _CULL_EVERY_BYTES = 2**28

    def __init__(self, home: Path) -> None:
        self._home = home
        self._unwritten: dict[str, tuple[bytes, float]] = {}
        self._bytes_since_cull = 0

    @cached_property
    def _disk(self) -> diskcache.Cache:
        """Opening it takes longer than scoring an output that needs no call."""
        return open_disk(self._home)

    async def get(self, key: str) -> bytes | None:
        if key in self._unwritten:
            return self._unwritten[key][0]
        try:
            value = self._disk.get(key)
        except (sqlite3.Error, OSError):
            return None
        return value if isinstance(value, bytes) else None

    def put(self, key: str, value: bytes, ttl_s: float) -> None:
        if not self._unwritten:
            asyncio.get_running_loop().call_soon(self._write)
        self._unwritten[key] = (value, ttl_s)
        self._bytes_since_cull += len(value)

    def _write(self, cull_after_bytes: int = _CULL_EVERY_BYTES) -> None:
        entries, self._unwritten = self._unwritten, {}
        try:
            if entries:
                with self._disk.transact(retry=True):
                    for key, (value, ttl_s) in entries.items():
                        self._disk.set(key, value, expire=ttl_s)
            if self._bytes_since_cull > cull_after_bytes:
                self._bytes_since_cull = 0
                self._disk.cull(retry=True)
        except (sqlite3.Error, OSError) as error:
            log.warning("The cache could not keep %d replies: %s", len(entries), error)

    async def close(self) -> None:
        self._write(cull_after_bytes=0)
        if "_disk" in vars(self):
            self._disk.close()
