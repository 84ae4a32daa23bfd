"""Celery beat, with the store in place of its shelf and a process in place of its broker.

A run has to be driven on the machine that holds the store, so nothing here is sent to a worker.
"""

import logging
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import orjson
from celery import Celery
from celery.beat import Scheduler
from celery.schedules import BaseSchedule, schedstate

from ..scheduler.driver import Placement
from ..store.store import Store
from .schedule_file import Entry
from .slots import Slots

POLL_S = 0.5
RETRY_S = 5
"""Between the starts of a slot's first two attempts. Each later gap is four times as long."""
_LONGEST_RETRY_S = 900
_DRAIN_S = 25
log = logging.getLogger(__name__)


class _StoreSchedule(BaseSchedule):
    def __init__(self, slots: Slots, app: Celery) -> None:
        super().__init__(app=app)
        self._slots = slots

    def is_due(self, last_run_at: object) -> Any:
        """Another scheduler may act at any moment, so the store is asked each time."""
        try:
            return schedstate(self._slots.is_due(time.time()), POLL_S)
        except (sqlite3.Error, OSError) as error:
            log.error("The store cannot be read: %s", error)
            return schedstate(False, RETRY_S)


class Beat(Scheduler):
    producer: Any = None

    def __init__(self, store: Store, entries: list[Entry], placement: Placement) -> None:
        self._entries = {entry.name: entry for entry in entries}
        self._slots = {entry.name: Slots(store, entry) for entry in entries}
        self._order = {"home": str(store.home), "placement": asdict(placement)}
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        super().__init__(Celery(set_as_current=False), max_interval=POLL_S)

    def setup_schedule(self) -> None:
        for name, slots in self._slots.items():
            self.add(name=name, task=name, schedule=_StoreSchedule(slots, self.app))

    def apply_entry(self, entry: Any, producer: object = None) -> None:
        try:
            self._start(entry.name)
        except (sqlite3.Error, OSError) as error:
            log.error("%s cannot be started: %s", entry.name, error)

    def serve(self, *, once: bool) -> None:
        """Until SIGTERM or Ctrl-C; with `once`, until what is due now has been run."""
        stops: list[int] = []
        handlers = {
            number: signal.signal(number, lambda number, _: stops.append(number))
            for number in (signal.SIGINT, signal.SIGTERM)
        }
        log.info("The scheduler is ready: %s", ", ".join(self._entries))
        try:
            if once:
                self._start_due()
            while not stops and (self._busy() or not once):
                time.sleep(POLL_S / 10 if once else max(0, self.tick()))
        finally:
            self._drain()
            for number, handler in handlers.items():
                signal.signal(number, handler)

    def _start_due(self) -> None:
        for entry in self.data.values():
            self.apply_entry(entry)
        if not self._children:
            log.info("Nothing is due: --list shows the next slots")

    def _busy(self) -> bool:
        for name, child in list(self._children.items()):
            if (code := child.poll()) is not None:
                del self._children[name]
                if code:
                    log.warning("%s: its process ended with code %d", name, code)
        return bool(self._children)

    def _drain(self) -> None:
        """Stop the runs in hand. The next scheduler resumes them at once, and holds it against none."""
        self._busy()
        for child in self._children.values():
            child.terminate()
        deadline = time.monotonic() + _DRAIN_S
        for name, child in self._children.items():
            with suppress(subprocess.TimeoutExpired):
                child.wait(max(0, deadline - time.monotonic()))
            child.kill()
            child.wait()
            slots = self._slots[name]
            with slots.lock() as lock:
                if lock and (slot := slots.last()) and not slot.closed:
                    slots.update(slot, attempts=slot.attempts - 1, retry_at=0)

    def _start(self, name: str) -> None:
        entry, slots, now = self._entries[name], self._slots[name], time.time()
        with slots.lock() as lock:
            if not (lock and (slot := slots.claim(now))):
                return
            self._busy()
            wait_s = min(RETRY_S * 4**slot.attempts, _LONGEST_RETRY_S)
            slots.update(slot, attempts=slot.attempts + 1, retry_at=now + wait_s)
            log.info("%s: slot %s, attempt %d", name, entry.cron.local(slot.slot), slot.attempts)
            # Through a pipe, since anyone can read a command line and Redis's URL may hold a password.
            order = self._order | {
                "name": name,
                "suite_name": entry.suite_name,
                "schedule": entry.schedule.model_dump(),
                "lock": lock.fileno(),
            }
            command = [sys.executable, "-P", "-m", f"{__package__}.child"]
            child = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[lock.fileno()])
            self._children[name] = child
            assert child.stdin
            with child.stdin as pipe:
                pipe.write(orjson.dumps(order))
