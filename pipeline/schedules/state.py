"""Where each schedule stands. Cheap to import, for those who only look."""

from typing import NamedTuple

from ..store.store import Store


class ScheduleState(NamedTuple):
    """Times are in seconds since 1970."""

    name: str
    suite: str
    last_slot: float | None
    """The last one that fired."""
    next_due: float
    """The first slot that has not fired. It falls behind the clock while nothing can start it."""
    run_id: str | None
    """Of the last slot."""
    in_progress: bool
    problems: int
    """In the last report: failed gates, a decline, a changed model, a run that could not be made."""


def schedule_states(store: Store) -> list[ScheduleState]:
    rows = store.db.execute(
        "SELECT name, suite, slot, next_due, run_id, NOT closed,"
        " (SELECT json_array_length(report, '$.problems') FROM slots"
        "  WHERE schedule = name AND report IS NOT NULL ORDER BY slot DESC LIMIT 1)"
        " FROM schedules LEFT JOIN slots"
        " ON schedule = name AND slot = (SELECT max(slot) FROM slots WHERE schedule = name) ORDER BY name"
    )
    return [
        ScheduleState(name, suite, slot, due, run_id, bool(is_open), problems or 0)
        for name, suite, slot, due, run_id, is_open, problems in rows
    ]
