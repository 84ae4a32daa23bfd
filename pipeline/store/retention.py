"""Removes what is older than a retention period."""

import time
from collections.abc import Iterator
from contextlib import suppress

from ...schemas.errors import InputError
from ...schemas.run import Run, Selection
from .landmarks import good_runs, landmarks
from .store import Store


def expired_runs(store: Store, before: float) -> Iterator[Run]:
    """Pinned runs are spared, and so is any run that a later one will be compared with."""
    runs = list(store.history())
    suites = {run.spec.suite.name for run in runs}
    baselines = {_latest_baseline(store, suite) for suite in suites} | set(_needed_by_schedules(store))
    for run in runs:
        old = (run.finished_at or run.started_at) < before
        if old and not (run.pinned or run.id in baselines or store.is_driven(run)):
            yield run


def _latest_baseline(store: Store, suite: str) -> str | None:
    whole = (run for run in store.sound_runs(suite) if run.spec.selection == Selection())
    return next((run.id for run in whole), None)


def _needed_by_schedules(store: Store) -> Iterator[str]:
    for suite, baseline in store.db.execute("SELECT suite, baseline FROM schedules").fetchall():
        yield baseline
        yield from (run.id for run in landmarks(good_runs(store, suite), time.time()))
    yield from (run_id for (run_id,) in store.db.execute("SELECT run_id FROM slots WHERE NOT closed"))


def remove(store: Store, runs: list[Run]) -> None:
    for run in (*runs, *store.abandoned()):
        with suppress(InputError), store.lease(run):  # unless it was resumed a moment ago
            store.delete(run)
    store.db.execute(
        "DELETE FROM slots WHERE closed AND coalesce(run_id, '') NOT IN (SELECT id FROM runs)"
        " AND slot < (SELECT max(slot) FROM slots AS others WHERE others.schedule = slots.schedule AND closed)"
    )
    store.release_space()
