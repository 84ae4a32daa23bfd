"""Starts relay processes. It imports next to nothing, so that a command can use it first."""

import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

VENDORS = ("openai", "anthropic")
_SETTINGS = {
    "PYTHONPATH": os.pathsep.join(map(str, sys.path)),  # as it is before a suite adds its folder
    "PYDANTIC_DISABLE_PLUGINS": "1",  # looking for them is slow
}


class Process:
    def __init__(self, vendor: str) -> None:
        self.socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.server", vendor],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env=os.environ | _SETTINGS,
                start_new_session=True,  # Ctrl-C must leave calls in flight their time to finish
            )

    def end(self) -> None:
        self._process.kill()
        self._process.wait()
        self.socket.close()


ahead: dict[str, Process] = {}
"""Those started before anything needed them, by vendor."""


def launch_ahead(suite: Path) -> None:
    """Start what a suite file seems to need, before it is parsed. A wrong guess changes only the time taken."""
    with suppress(OSError):  # whoever parses it will say what is wrong
        if suite.is_file() and suite.stat().st_size < 2**24:  # a pipe could be read only once
            text = suite.read_bytes()
            ahead.update({vendor: Process(vendor) for vendor in VENDORS if vendor.encode() in text})


def end_unused() -> None:
    while ahead:
        ahead.popitem()[1].end()
