"""Keeps a machine's worker processes running."""

import gc
import logging
import math
import mmap
import multiprocessing
import os
import secrets
import signal
import socket
import threading
import time
from contextlib import suppress
from ctypes import c_double
from importlib import import_module
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

import uvloop

from ...schemas.fleet import LEASE_S, Heartbeat
from ..kinds import scorer_kinds, target_kinds
from .link import TROUBLE, WORKERS, code_version, seconds
from .probe import Probe
from .worker import Worker, WorkerSettings

_SHORTEST_LIFE_S = 0.5
_SIGNALS = (signal.SIGTERM, signal.SIGINT)
# Imported once, here: processes then share the memory, and a replacement is ready at once.
_PRELOADED = ("openai", "anthropic", "aiohttp", "genai_prices.data", "celery.worker", "kombu.transport.redis")
log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, settings: WorkerSettings, processes: int, health: tuple[str, int] | None) -> None:
        self._settings, self._size = settings, processes
        self._children: dict[str, BaseProcess] = {}
        self._signals = 0
        self._probe = Probe(health, self._is_ready) if health else None
        self._heard_at = c_double.from_buffer(mmap.mmap(-1, 8))
        """When any of the processes last reached Redis."""
        self._heard_at.value = -math.inf

    def run(self) -> None:
        """Until SIGTERM or Ctrl-C has drained every process. A second one kills them."""
        self._settings.link.check()
        for number in _SIGNALS:
            signal.signal(number, self._on_signal)
        _ = code_version(), scorer_kinds(), target_kinds(), *map(import_module, _PRELOADED)
        gc.freeze()
        while self._children or not self._signals:
            while len(self._children) < self._size and not self._signals:
                self._spawn()
            spawned_at = time.monotonic()
            if self._children:
                self._wait()
            if self._bury_dead():
                time.sleep(max(0, spawned_at + _SHORTEST_LIFE_S - time.monotonic()))

    def _wait(self) -> None:
        """For a death or a probe."""
        sentinels = [child.sentinel for child in self._children.values()]
        if self._probe:
            wait([*sentinels, self._probe.socket], timeout=1)
            self._probe.handle_request()
        else:
            wait(sentinels, timeout=1)

    def _is_ready(self) -> bool:
        return not self._signals and time.monotonic() - self._heard_at.value < LEASE_S

    def _spawn(self) -> None:
        name = f"{socket.gethostname()}-{secrets.token_hex(3)}"
        arguments = (name, self._settings, self._heard_at, self._probe)
        child = multiprocessing.get_context("fork").Process(target=_work, args=arguments)
        signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)  # until the child has handlers of its own
        child.start()
        self._children[name] = child
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)

    def _bury_dead(self) -> bool:
        dead = {name: child.exitcode for name, child in self._children.items() if not child.is_alive()}
        for name, code in dead.items():
            del self._children[name]
            if code or not self._signals:
                log.warning("%s ended with code %s.", name, code)
                # Saying so spares the schedulers the wait for its lease to run out.
                with suppress(*TROUBLE), self._settings.link.client() as client:
                    notice = Heartbeat(id=name, state="died", at=seconds(client.time()))
                    client.hset(WORKERS, name, notice.model_dump_json())
        return bool(dead)

    def _on_signal(self, *_: object) -> None:
        self._signals += 1
        for child in list(self._children.values()):
            if self._signals == 1:
                child.terminate()
            else:
                child.kill()


def _work(name: str, settings: WorkerSettings, heard_at: c_double, probe: Probe | None) -> None:
    async def serve() -> None:
        await Worker(name, settings, heard_at).serve()

    if probe:
        probe.server_close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the supervisor too, which passes it on
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    uvloop.new_event_loop().run_until_complete(serve())
    os._exit(0)  # Celery's thread, and any user code that hangs, never end by themselves


def _die_with_parent() -> None:
    parent = os.getppid()
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(1)
