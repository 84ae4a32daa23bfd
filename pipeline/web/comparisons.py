"""Comparisons that have been asked for. A large one takes longer than a page may."""

import threading
from concurrent.futures import Future
from contextlib import closing
from functools import lru_cache
from pathlib import Path

from ...schemas.errors import InputError
from ...schemas.run import Run
from ...schemas.summary import Summary
from ..aggregator.summary import summarize
from ..store.store import Store
from .comparing import Alignment, Compared, align

_KEPT = 8
_one_at_a_time = threading.Lock()


def comparison_of(store: Store, old: Run, new: Run) -> Future[tuple[Alignment, Summary]]:
    if old.id == new.id:
        raise InputError("the baseline and the candidate are the same run; choose two")
    for run in (old, new):
        if run.phase == "running":
            raise InputError(f"run {run.id} has not ended; wait for it, or use `evalfleet resume {run.id}`")
    return _started(store.home, old.id, new.id, (old.finished_at, new.finished_at))


@lru_cache(maxsize=_KEPT)
def _started(home: Path, old: str, new: str, ends: object) -> Future[tuple[Alignment, Summary]]:
    """With `ends` in the key, a run that was resumed is compared anew."""
    future = Future[tuple[Alignment, Summary]]()

    def work() -> None:
        try:
            with _one_at_a_time, closing(Store(home)) as store:
                alignment = align(store.db, store.find(old), store.find(new))
                summary = summarize(Compared(store.db, alignment))
        except Exception as error:
            future.set_exception(error)
        else:
            # Judges and traffic are matters of the candidate's own run, and are shown there.
            summary.audits, summary.notices, summary.review = [], [], None
            summary.weeks, summary.trends = [], []
            future.set_result((alignment, summary))

    threading.Thread(target=work, daemon=True).start()  # not a pool's, which would hold up the exit
    return future
