"""Removes what is older than a retention period."""

from collections.abc import Iterator
from contextlib import suppress

from ...schemas.errors import InputError
from ...schemas.run import Run, Selection
from .store import Store


def expired_runs(store: Store, before: float) -> Iterator[Run]:
    """Pinned runs are spared, and so is the run that each suite's next one would be compared with."""
    runs = list(store.history())
    suites = {run.spec.suite.name for run in runs}
    baselines = {_latest_baseline(store, suite) for suite in suites}
    for run in runs:
        old = (run.finished_at or run.started_at) < before
        if old and not (run.pinned or run.id in baselines or store.is_driven(run)):
            yield run


def _latest_baseline(store: Store, suite: str) -> str | None:
    whole = (run for run in store.sound_runs(suite) if run.spec.selection == Selection())
    return next((run.id for run in whole), None)


def remove(store: Store, runs: list[Run]) -> None:
    for run in (*runs, *store.abandoned()):
        with suppress(InputError), store.lease(run):  # unless it was resumed a moment ago
            store.delete(run)
    store.release_space()
