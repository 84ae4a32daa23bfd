"""The earlier runs that a scheduled run is compared with, and that `prune` must therefore keep."""

from ...schemas.run import Run, Selection
from .store import Store

MONTH_S, _WEEK_S = 30 * 86_400, 7 * 86_400


def good_runs(store: Store, suite: str) -> list[Run]:
    """Whole and sound, newest first. A rescore is left out, since its outputs are older than it is."""
    runs = store.sound_runs(suite)
    return [run for run in runs if run.spec.selection == Selection() and not run.spec.outputs_from]


def month_old(good: list[Run], now: float) -> Run | None:
    """The newest that is a month old. Until there is one, the oldest."""
    return next((run for run in good if run.started_at <= now - MONTH_S), good[-1] if good else None)


def landmarks(good: list[Run], now: float) -> list[Run]:
    """Today's two, and the first of each week since, each of which will be a month old in its turn."""
    if not (oldest := month_old(good, now)):
        return []
    weekly = {run.started_at // _WEEK_S: run for run in good if run.started_at > now - MONTH_S}
    return [good[0], oldest, *weekly.values()]
