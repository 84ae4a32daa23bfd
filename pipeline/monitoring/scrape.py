"""Everything that /metrics shows, read afresh each time."""

from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from prometheus_client import CollectorRegistry

from ..store.store import Store
from .activity import add_active_runs, add_fleet
from .counters import add_counters
from .families import Families
from .schedules import add_schedules
from .suites import add_suites


def scrape(home: Path, redis_url: str | None) -> CollectorRegistry:
    families = Families()
    families.gauge("build_info", "Always 1.").add({"version": version("evalfleet")}, 1)
    with closing(Store(home)) as store:
        store.db.execute("BEGIN")  # one moment's view, which holds up no writer
        add_counters(families, store.db)
        add_suites(families, store.db)
        add_active_runs(families, store)
        add_schedules(families, store)
    add_fleet(families, redis_url)
    registry = CollectorRegistry()
    registry.register(families)
    return registry
