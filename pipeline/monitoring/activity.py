"""What is going on now: runs, workers and limits."""

import logging
from collections import Counter

from ...schemas.errors import RunStopped
from ..store.batches import Batches
from ..store.store import Store
from .families import Families

log = logging.getLogger(__name__)


def add_active_runs(families: Families, store: Store) -> None:
    active = families.gauge("active_runs", "Runs that a process is driving, on a fleet or not.")
    remaining = families.gauge("remaining_cases", "Cases that those runs have yet to finish.")
    runs, cases = Counter[tuple[str, str]](), Counter[str]()
    for run in store.running():
        suite = run.spec.suite.name
        runs[suite, "batch" if Batches(store.db, run).under_way else "live"] += 1
        cases[suite] += run.progress.total - run.progress.done if run.progress else 0
    known = {suite for (suite,) in store.db.execute("SELECT suite FROM last_runs")}
    for suite in sorted(known | cases.keys()):
        remaining.add({"suite": suite}, cases[suite])
        for mode in ("live", "batch"):
            active.add({"suite": suite, "mode": mode}, runs[suite, mode])


def add_fleet(families: Families, redis_url: str | None) -> None:
    up = families.gauge("redis_up", "Whether the fleet's Redis answered this scrape.")
    depth = families.gauge("queue_depth", "Cases that runs on the fleet have yet to finish.")
    workers = families.gauge("workers", "Live worker processes.")
    in_flight = families.gauge("calls_in_flight", "Calls that workers are making.")
    limit = families.gauge("limiter_limit", "A quota's limit for one minute.")
    use = families.gauge("limiter_use_ratio", "The share of that limit taken over the last few seconds.")
    if not redis_url:
        return
    from ..scheduler.fleet_state import read_fleet  # the Redis client is slow to import

    try:
        fleet = read_fleet(redis_url)
    except RunStopped as error:
        log.warning("%s", error)
        up.add({}, 0)
        return
    up.add({}, 1)
    depth.add({}, fleet.queue_depth)
    for state in ("working", "draining"):
        workers.add({"state": state}, sum(worker.state == state for worker in fleet.workers))
    in_flight.add({}, sum(worker.in_flight for worker in fleet.workers))
    for quota, kinds in fleet.limits.items():
        for kind, taken in kinds.items():
            limit.add({"quota": quota, "kind": kind}, taken.per_minute)
            use.add({"quota": quota, "kind": kind}, taken.used)
