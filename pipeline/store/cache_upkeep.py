"""Looks after the cache from outside a run."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ...schemas.reply import Reply
from ...workers.calls.cache import open_disk


def disk_size(home: Path) -> dict[str, int]:
    with open_disk(home) as disk:
        disk.expire()
        return {"entries": len(disk), "bytes": disk.volume()}  # pyright: ignore[reportArgumentType]


def prune_disk(home: Path, before: float | None) -> int:
    """Remove replies received before a time, or with None all of them."""
    with open_disk(home) as disk:
        if before is None:
            return disk.clear(retry=True)
        removed, keys = disk.expire(retry=True), iter(disk)
        while page := list(islice(keys, 1000)):
            with disk.transact(retry=True):
                removed += sum(disk.delete(key) for key in page if _is_older(disk.get(key), before))
        return removed


def shared_size(url: str) -> dict[str, int]:
    from ...workers.fleet.cache import BYTES_KEY, ORDER_KEY
    from ...workers.fleet.link import Link

    with Link(url).using() as client:
        return {"entries": client.llen(ORDER_KEY), "bytes": int(client.get(BYTES_KEY) or 0)}


def prune_shared(url: str, before: float | None) -> int:
    from ...workers.fleet.cache import BYTES_KEY, ORDER_KEY
    from ...workers.fleet.link import CACHE_PREFIX, Link

    removed = 0
    with Link(url).using() as client:
        if before is None:
            client.unlink(ORDER_KEY, BYTES_KEY)
        keys: Iterator[bytes] = client.scan_iter(f"{CACHE_PREFIX}{'?' * 64}", count=1000)
        while page := list(islice(keys, 1000)):
            if before is not None:
                page = [
                    key
                    for key, entry in zip(page, client.mget(page), strict=True)
                    if _is_older(entry, before)
                ]
            removed += client.unlink(*page) if page else 0
    return removed


def _is_older(entry: Any, moment: float) -> bool:
    try:
        return Reply.model_validate_json(entry or b"").received_at < moment
    except ValidationError:
        return True
