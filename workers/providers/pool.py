"""The connections that the runs on one event loop share."""

import asyncio
import resource
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

C = TypeVar("C")
_OPEN_FILES = 10_240  # the most that macOS grants


@dataclass
class _Pool:
    connections: dict[Hashable, Any] = field(default_factory=dict)
    holders: set[int] = field(default_factory=set)
    relayed: bool = False


_pools: WeakKeyDictionary[asyncio.AbstractEventLoop, _Pool] = WeakKeyDictionary()
"""A client belongs to one event loop, and a process may have a run on each of several."""


def _pool() -> _Pool:
    loop = asyncio.get_running_loop()
    return _pools.get(loop) or _pools.setdefault(loop, _Pool())


def shared_connection(key: Hashable, connect: Callable[[], C]) -> C:
    """One for the running loop, until `release_connections` awaits its `close`."""
    connections = _pool().connections
    if key not in connections:
        connections[key] = connect()
    return connections[key]


def relay_calls() -> None:
    """Leave this loop's SDK calls to relay processes, until its connections are released."""
    _pool().relayed = True


def calls_are_relayed() -> bool:
    return _pool().relayed


def allow_many_sockets() -> None:
    """Each call in flight holds one, and a shell's limit may be as low as 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < min(hard, _OPEN_FILES):
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, _OPEN_FILES), hard))


def hold_connections(holder: object) -> None:
    allow_many_sockets()
    _pool().holders.add(id(holder))


async def release_connections(holder: object) -> None:
    """The last holder on this loop closes them."""
    pool = _pool()
    pool.holders.discard(id(holder))
    pool.relayed &= bool(pool.holders)
    while pool.connections and not pool.holders:
        await pool.connections.popitem()[1].close()
