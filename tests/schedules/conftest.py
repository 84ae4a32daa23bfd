import json
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from evalfleet.pipeline.scheduler.driver import Placement
from evalfleet.pipeline.schedules.attempt import Attempt
from evalfleet.pipeline.schedules.schedule_file import read_schedules
from evalfleet.pipeline.schedules.slots import Slots, register
from evalfleet.pipeline.store.store import Store

DAY_S = 86_400


class Nightly:
    """A schedule whose time passes by making the store older. No real slot falls within a test."""

    def __init__(self, project, store):
        self.project, self.store = project, store

    def schedule(self, **settings):
        cron = f"0 {(time.gmtime().tm_hour + 12) % 24} * * *"
        self.project.write("schedules.yaml", {"nightly": {"suite": "suite.yaml", "cron": cron} | settings})
        (self.entry,) = read_schedules(Path("schedules.yaml"), self.store)
        register(self.store, Path("schedules.yaml"), [self.entry], time.time())
        self.slots = Slots(self.store, self.entry)

    def wait(self, days=1):
        for table, column in [
            ("schedules", "next_due"),
            ("slots", "slot"),
            ("slots", "retry_at"),
            ("runs", "started_at"),
            ("runs", "finished_at"),
        ]:
            self.store.db.execute(f"UPDATE {table} SET {column} = {column} - ?", (days * DAY_S,))

    def night(self, days=1, **placement):
        """In this process, which saves importing the SDKs again."""
        self.wait(days)
        slot = self.slots.claim(time.time())
        self.slots.update(slot, attempts=slot.attempts + 1)
        Attempt(self.store, self.entry, Placement(**placement)).make()
        return self.slots.last_report() if self.slots.last().closed else None

    def runs(self):
        return list(self.store.history())


@pytest.fixture
def nightly(project):
    with closing(Store()) as store:
        yield Nightly(project, store)


@pytest.fixture
def hook(monkeypatch):
    """Answers with each of `statuses`, then with 200."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            if status := server.statuses.pop(0) if server.statuses else 200:
                self.send_response(status)
                self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.statuses = [], []
        monkeypatch.setenv("HOOK", f"http://127.0.0.1:{server.server_port}/hook-secret")
        monkeypatch.setattr("evalfleet.pipeline.schedules.webhook.BACKOFF_S", (0, 0, 0))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
