"""Looks after the cache from outside a run."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from itertools import compress, islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ...schemas.reply import Reply
from ...workers.calls.cache import open_disk

_PAGE = 1000


def disk_size(home: Path) -> dict[str, int]:
    with open_disk(home) as disk:
        disk.expire()
        return {"entries": len(disk), "bytes": disk.volume()}  # pyright: ignore[reportArgumentType]


def prune_disk(home: Path, before: float | None) -> int:
    """Remove replies received before a time, or with None all of them."""
    with open_disk(home) as disk:
        if before is None:
            return disk.clear(retry=True)
        removed = disk.expire(retry=True)
        for page in _pages(iter(disk)):
            with disk.transact(retry=True):
                removed += sum(disk.delete(key) for key in page if _is_older(disk.get(key), before))
        return removed


def shared_size(url: str) -> dict[str, int]:
    """Counted afresh: the cache's own total still holds what has expired or been pruned."""
    size = {"entries": 0, "bytes": 0}
    with _redis(url) as client:
        for keys in _shared_keys(client):
            asked = client.pipeline(transaction=False)
            for key in keys:
                asked.strlen(key)
            size["entries"] += len(keys)
            size["bytes"] += sum(asked.execute())
    return size


def prune_shared(url: str, before: float | None) -> int:
    from ...workers.fleet.cache import BYTES_KEY, ORDER_KEY

    removed = 0
    with _redis(url) as client:
        if before is None:
            client.unlink(ORDER_KEY, BYTES_KEY)
        for keys in _shared_keys(client):
            if before is not None:
                keys = list(compress(keys, (_is_older(entry, before) for entry in client.mget(keys))))
            removed += client.unlink(*keys) if keys else 0
    return removed


def _redis(url: str) -> AbstractContextManager[Any]:
    from ...workers.fleet.link import Link  # the Redis client is slow to import

    return Link(url).using()


def _shared_keys(client: Any) -> Iterator[list[bytes]]:
    from ...workers.fleet.link import CACHE_PREFIX

    return _pages(client.scan_iter(f"{CACHE_PREFIX}{'?' * 64}", count=_PAGE))


def _pages(keys: Iterator[Any]) -> Iterator[list[Any]]:
    return iter(lambda: list(islice(keys, _PAGE)), [])


def _is_older(entry: Any, moment: float) -> bool:
    try:
        return Reply.model_validate_json(entry or b"").received_at < moment
    except ValidationError:
        return True
