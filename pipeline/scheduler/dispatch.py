"""Which cases are with which worker, and what becomes of them when it fails. No I/O.

Celery redelivers too slowly to rely on, and tuned to be quick it doubles healthy work. So the
scheduler compares what it sent with what heartbeats list, and sends the difference again.
"""

import math
import secrets
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from ...schemas.fleet import FRESH_S, SHARD_EXPIRY_S, Heartbeat
from ...schemas.trial import Output, Trial
from ...schemas.work import Job, Result
from .transport import WINDOW_BYTES, window_size

SHARD_BYTES = 2**20
# A case that was with a worker when it died may be the cause, so each death leaves it less company.
IN_SMALL_GROUPS, ALONE, GIVEN_UP = 2, 3, 5
_SMALL_GROUP = 8
MOST_KILLERS = 10
"""With so many in a row the fault is the run's, and each death also hurts the other runs on the fleet."""
MOST_LOSSES = 15
"""A minute's worth, since Celery may take half of that to find a Redis that has come back."""


@dataclass
class Parcel:
    """A shard, as the scheduler remembers it."""

    worker: str
    expires_at: float
    jobs: dict[int, Job]
    suspicion: int = 0
    id: str = field(default_factory=lambda: secrets.token_hex(8))


class Dispatch:
    def __init__(self, jobs: Iterator[Job], count: int, trials_per_case: int) -> None:
        self.out: dict[str, Parcel] = {}
        self.given_up: list[Job] = []
        self.hopeless: str | None = None
        """Why there is no use in sending more."""
        self._jobs, self._unread, self._trials_per_case = jobs, count, trials_per_case
        self._next = next(jobs, None)
        self._parcel_of: dict[int, Parcel] = {}
        self._returned: dict[int, Job] = {}
        self._last_worker: dict[int, str] = {}
        self._deaths: Counter[int] = Counter()
        self._losses: Counter[int] = Counter()
        self._killers_in_a_row = 0

    @property
    def finished(self) -> bool:
        return not (self._next or self.out or self._returned)

    def settle(self, position: int, revision: int) -> None:
        """A result has come, maybe from a worker that was taken for dead."""
        parcel = self._parcel_of.get(position)
        holder = parcel.jobs if parcel else self._returned
        if position in holder and holder[position].revision == revision:
            del holder[position], self._deaths[position], self._losses[position]
            self._killers_in_a_row = 0
            self._parcel_of.pop(position, None)
            self._last_worker.pop(position, None)
            if parcel and not parcel.jobs:
                del self.out[parcel.id]

    def reconcile(self, workers: dict[str, Heartbeat], now: float) -> None:
        """Call it only after settling all the results that were in Redis when `workers` was read."""
        for parcel in list(self.out.values()):
            worker = workers.get(parcel.worker)
            if worker is None or not worker.is_alive(now):
                self.take_back(parcel, died=worker is None or worker.state != "left")
            elif worker.at > parcel.expires_at and parcel.id not in worker.shards:
                self.take_back(parcel)
                self._count_loss(parcel)

    def _count_loss(self, parcel: Parcel) -> None:
        for position, job in parcel.jobs.items():
            self._losses[position] += 1
            if self._losses[position] >= MOST_LOSSES:
                self.hopeless = (
                    f"case '{job.case.id}' was sent {MOST_LOSSES} times and no result came back; "
                    f"see the log of {parcel.worker}, or resume without --redis"
                )

    def take_back(self, parcel: Parcel, *, died: bool = False) -> None:
        del self.out[parcel.id]
        for position, job in parcel.jobs.items():
            del self._parcel_of[position]
            self._deaths[position] += died
            if self._deaths[position] >= GIVEN_UP:
                self.given_up.append(job)
                self._killers_in_a_row += not job.revision  # a resume must get past those already known
                if self._killers_in_a_row >= MOST_KILLERS:
                    self.hopeless = (
                        f"{MOST_KILLERS} cases in a row killed their worker; see the workers' logs"
                    )
            else:
                self._returned[position], self._last_worker[position] = job, parcel.worker

    def assign(self, workers: list[Heartbeat], now: float) -> Iterator[Parcel]:
        """Fill each worker's window, one shard per worker at a time so that a small run spreads out."""
        ready = {
            worker.id: worker for worker in workers if worker.state == "working" and now - worker.at < FRESH_S
        }
        held: defaultdict[str, list[Parcel]] = defaultdict(list)
        for parcel in self.out.values():
            held[parcel.worker].append(parcel)
        in_turn = sorted(ready, key=lambda name: sum(len(parcel.jobs) for parcel in held[name]))
        fair_share = max(1, math.ceil((self._unread + len(self._returned)) / max(1, len(ready))))
        loners = [job for position, job in self._returned.items() if self._deaths[position] >= ALONE]
        # The least busy workers are left to run dry, and then given one such case each.
        for job, name in zip(loners, in_turn, strict=False):
            if not held[name]:
                yield self._send(name, [job], now)
        in_turn = in_turn[len(loners) :]
        while in_turn:
            name = in_turn.pop(0)
            if jobs := self._pick(ready[name], held[name], fair_share, ready):
                held[name].append(parcel := self._send(name, jobs, now))
                in_turn.append(name)
                yield parcel

    def _pick(
        self, worker: Heartbeat, held: list[Parcel], fair_share: int, ready: Container[str]
    ) -> list[Job]:
        suspicion = max((parcel.suspicion for parcel in held), default=0)
        if suspicion >= ALONE:
            return []
        if suspicion < IN_SMALL_GROUPS and (suspects := self._returned_with(IN_SMALL_GROUPS)):
            return _within(SHARD_BYTES, suspects[:_SMALL_GROUP])
        window = window_size(worker.concurrency, self._trials_per_case)
        size = min(max(1, window // 4), fair_share)
        jobs = [job for parcel in held for job in parcel.jobs.values()]
        if len(jobs) + size > window or sum(job.size for job in jobs) > WINDOW_BYTES:
            return []
        # A worker that is still alive may have the replies on its disk, so its own cases go back to it.
        returned = [
            job
            for job in self._returned_with(0, 1)
            if (last := self._last_worker[job.position]) == worker.id or last not in ready
        ]
        return _within(SHARD_BYTES, returned[:size] or islice(self._fresh(), size))

    def _returned_with(self, *deaths: int) -> list[Job]:
        return [job for position, job in self._returned.items() if self._deaths[position] in deaths]

    def _fresh(self) -> Iterator[Job]:
        while job := self._next:
            self._next, self._unread = next(self._jobs, None), self._unread - 1
            yield job

    def _send(self, worker: str, jobs: list[Job], now: float) -> Parcel:
        suspicion = max(self._deaths[job.position] for job in jobs)
        parcel = Parcel(worker, now + SHARD_EXPIRY_S, {job.position: job for job in jobs}, suspicion)
        self.out[parcel.id] = parcel
        for position in parcel.jobs:
            self._returned.pop(position, None)
            self._parcel_of[position] = parcel
        return parcel


def killed(job: Job, slots: list[tuple[str, int]]) -> Result:
    """The result of a case that was given up, for each target and repeat in `slots`."""
    blame = Output(error=f"this case killed its worker {GIVEN_UP} times")
    trials = {slot: Trial(target=slot[0], repeat=slot[1], output=blame) for slot in slots}
    # Scores that were copied from another run, or that await the strong judge, prove nothing yet.
    proven = job.revision and not job.strong
    for known in job.known:
        if (slot := (known.target, known.repeat)) not in slots or not known.output.error:
            trials[slot] = known if proven else Trial(target=slot[0], repeat=slot[1], output=known.output)
    return Result(position=job.position, revision=job.revision, trials=list(trials.values()))


def _within(limit: int, jobs: Iterable[Job]) -> list[Job]:
    """The first jobs, up to and including the one that passes `limit` bytes."""
    taken: list[Job] = []
    for job in jobs:
        taken.append(job)
        if (limit := limit - job.size) < 0:
            break
    return taken
