"""Calls that belong to no run."""

from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from pathlib import Path

from ...schemas.run import RunSpec
from ...workers.calls.cache import DiskCache
from ...workers.calls.caller import Caller
from ...workers.calls.gateway import DEFAULT_CONCURRENCY, Gateway
from ...workers.limiter.ledger import LocalLedger


@asynccontextmanager
async def local_caller(
    spec: RunSpec, home: Path, concurrency: int = DEFAULT_CONCURRENCY
) -> AsyncGenerator[Caller]:
    gateway = Gateway(DiskCache(home), LocalLedger(), concurrency)
    try:
        yield Caller(gateway, spec)
    finally:
        await gateway.close()
