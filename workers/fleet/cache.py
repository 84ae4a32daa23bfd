"""The fleet's cache: this machine's disk, and Redis behind it."""

import math
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import redis

from ..calls.cache import Cache
from .batcher import Batcher
from .link import CACHE_PREFIX

ORDER_KEY, BYTES_KEY = f"{CACHE_PREFIX}order", f"{CACHE_PREFIX}bytes"
_SCRIPT = Path(__file__).with_suffix(".lua").read_text()


class SharedCache:
    """It evicts by itself, so that it never fills the Redis that also carries the queue."""

    def __init__(self, disk: Cache, client: Any, limit_bytes: int) -> None:
        self._disk, self._client = disk, client
        self._store = client.register_script(_SCRIPT)
        self._stated_limit = self._limit = limit_bytes
        self._limit_checked_at = -math.inf
        self._reads: Batcher[str, bytes | None] = Batcher(client.mget)
        self._writes: Batcher[tuple[str, bytes, int], None] = Batcher(self._write)

    async def get(self, key: str) -> bytes | None:
        return await self._disk.get(key) or await self._reads.submit(CACHE_PREFIX + key)

    def put(self, key: str, value: bytes, ttl_s: float) -> None:
        self._disk.put(key, value, ttl_s)
        self._writes.submit((CACHE_PREFIX + key, value, math.ceil(ttl_s)))

    async def close(self) -> None:
        await self._writes.finish()
        await self._disk.close()

    async def _write(self, entries: list[tuple[str, bytes, int]]) -> None:
        if time.monotonic() - self._limit_checked_at > 60:
            self._limit_checked_at = time.monotonic()
            with suppress(redis.ResponseError):  # some hosted servers keep INFO to themselves
                server_limit = (await self._client.info("memory")).get("maxmemory") or math.inf
                self._limit = int(min(self._stated_limit, server_limit / 2))
        await self._store(
            [ORDER_KEY, BYTES_KEY], [self._limit, *(part for entry in entries for part in entry)]
        )
