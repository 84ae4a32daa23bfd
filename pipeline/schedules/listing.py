"""The schedules of a file, for a person to read."""

import time
from collections.abc import Iterator

from ..store.store import Store
from .report import report_lines
from .schedule_file import Entry
from .slots import Slots
from .state import schedule_states


def listing(store: Store, entries: list[Entry]) -> Iterator[str]:
    now, due = time.time(), {state.name: state.next_due for state in schedule_states(store)}
    for entry in entries:
        cron, slots = entry.cron, Slots(store, entry)
        yield f"{entry.name}: next at {cron.local(cron.after(now))}"
        if due.get(entry.name, now) < now:
            yield f"  Overdue since {cron.local(due[entry.name])}"
        if (last := slots.last()) and not last.closed:
            yield f"  Slot {cron.local(last.slot)} is unfinished, at attempt {last.attempts}"
        if report := slots.last_report():
            yield from (f"  {line}" for line in report_lines(report))
        if last and last.delivery:
            yield f"  Webhook: {last.delivery}"
