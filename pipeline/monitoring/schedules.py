"""Whether scheduled runs happen, and whether they need a look."""

from ..schedules.state import schedule_states
from ..store.store import Store
from .families import Families


def add_schedules(families: Families, store: Store) -> None:
    due = families.gauge("schedule_next_due_timestamp_seconds", "The first slot that has not fired.")
    fired = families.gauge("schedule_last_slot_timestamp_seconds", "The last slot that fired.")
    unfinished = families.gauge("schedule_in_progress", "1 until that slot is done with.")
    problems = families.gauge("schedule_problems", "Problems in the schedule's last report.")
    for state in schedule_states(store):
        labels = {"schedule": state.name, "suite": state.suite}
        due.add(labels, state.next_due)
        fired.add(labels, state.last_slot)
        unfinished.add(labels, state.in_progress)
        problems.add(labels, state.problems)
