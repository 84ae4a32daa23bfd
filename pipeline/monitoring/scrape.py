"""Everything that /metrics shows, read afresh each time."""

from contextlib import closing
from pathlib import Path

from prometheus_client import CollectorRegistry

from ..store.store import Store
from .counters import add_counters
from .families import Families


def scrape(home: Path, redis_url: str | None) -> CollectorRegistry:
    families = Families()
    with closing(Store(home)) as store:
        add_counters(families, store.db)
    registry = CollectorRegistry()
    registry.register(families)
    return registry
