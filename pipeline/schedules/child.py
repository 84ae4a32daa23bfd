"""The process of one attempt at a slot: user code is loaded afresh, and a crash spares the scheduler."""

import os
import signal
import sys
from pathlib import Path

import orjson

from ...schemas.schedule import Schedule
from ..cli._logs import log_to_stderr
from ..scheduler.driver import Placement
from ..store.store import Store
from .attempt import Attempt
from .schedule_file import Entry


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    order = orjson.loads(sys.stdin.buffer.read())
    os.set_inheritable(order["lock"], False)  # or a server that the user's code starts would keep it
    log_to_stderr()
    entry = Entry(order["name"], Schedule(**order["schedule"]), order["suite_name"])
    Attempt(Store(Path(order["home"])), entry, Placement(**order["placement"])).make()
    sys.stdout.flush()
    os._exit(0)  # a thread that the user's code left running must not hold up the next slot


if __name__ == "__main__":
    main()
