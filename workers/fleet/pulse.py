"""A worker's heartbeat, and the lease that it earns."""

import logging
import math
import os
import threading
import time
from collections.abc import Callable
from ctypes import c_double

from ...schemas.fleet import BEAT_S, LEASE_S, Drive, Heartbeat
from .link import DRIVES, TROUBLE, WORKERS, Link, presences, seconds

STALL_S = 120
log = logging.getLogger(__name__)


class Pulse:
    """It has a thread of its own, so that a busy event loop does not look like a dead worker."""

    def __init__(
        self, link: Link, first: Heartbeat, shards: Callable[[], dict[str, str]], heard_at: c_double
    ) -> None:
        self.drives: dict[str, Drive] = {}
        """The schedulers that were alive at the last beat."""
        self.lapses = 0
        self._link, self._client, self._shards = link, link.client(), shards
        self._heartbeat, self._unattended_beats = first, 0
        self._beat_at: float | None = None
        self._heard_at = heard_at  # in memory that the supervisor shares
        self._clock_offset = math.inf
        self._lock = threading.Lock()

    def describe(self, heartbeat: Heartbeat) -> None:
        self._heartbeat, self._unattended_beats = heartbeat, 0

    @property
    def now(self) -> float:
        """Redis's time, erring on the late side."""
        return time.monotonic() + self._clock_offset

    @property
    def lease_holds(self) -> bool:
        """It ends a second before the scheduler would give this worker's cases away."""
        return self._beat_at is not None and time.monotonic() - self._beat_at < LEASE_S - 1

    def keep_beating(self) -> None:
        reachable = True
        while True:
            self._unattended_beats += 1  # beats, not seconds: a process that was frozen has not stalled
            if self._unattended_beats * BEAT_S > STALL_S:
                log.error("A case has blocked this process for %d s; it ends, and will be replaced.", STALL_S)
                os._exit(1)
            try:
                self.beat()
                reachable = True
            except TROUBLE as error:
                if reachable:
                    log.warning("%s cannot be reached, and will be tried again: %s", self._link, error)
                reachable = False
            time.sleep(BEAT_S)

    def beat(self) -> None:
        with self._lock:
            asked_at = time.monotonic()
            redis_time, drives = self._client.pipeline().time().hgetall(DRIVES).execute()
            now = seconds(redis_time)
            self._clock_offset = now - asked_at
            self.drives = {
                name: drive for name, drive in presences(Drive, drives).items() if drive.is_alive(now)
            }
            # Listed after the time was taken: a shard that is not on the list had not arrived by then.
            heartbeat = self._heartbeat.model_copy(update={"at": now, "shards": self._shards()})
            self._client.hset(WORKERS, heartbeat.id, heartbeat.model_dump_json())
            self.lapses += self._beat_at is not None and not self.lease_holds
            self._beat_at = self._heard_at.value = asked_at
