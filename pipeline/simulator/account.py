"""What the simulator remembers about one model."""

import random
import time
from collections import Counter, OrderedDict
from collections.abc import Generator
from contextlib import contextmanager
from typing import cast

from .behaviour import Behaviour, Fault
from .exchange import Usage
from .limits import Limits

_REMEMBERED_REQUESTS = 200_000


class Account:
    def __init__(self, behaviour: Behaviour) -> None:
        self.in_flight = 0
        self._answered: OrderedDict[int, None] = OrderedDict()
        self._start(behaviour)

    def follow(self, behaviour: Behaviour) -> None:
        """A new behaviour starts with full buckets and from its own seed."""
        if behaviour is not self.behaviour:
            self._start(behaviour)

    def _start(self, behaviour: Behaviour) -> None:
        self.behaviour = behaviour
        self.limits = Limits(behaviour)
        # Two streams, so that a change of latency leaves the sequence of faults as it was.
        self._faults = random.Random(f"faults {behaviour.seed}")
        self._latencies = random.Random(f"latencies {behaviour.seed}")

    @property
    def is_full(self) -> bool:
        return self.behaviour.max_concurrent is not None and self.in_flight >= self.behaviour.max_concurrent

    def draw_fault(self) -> Fault | None:
        point = self._faults.random()
        for kind, share in self.behaviour.faults.items():
            if (point := point - share) < 0:
                return kind
        return None

    def draw_latency_s(self) -> float:
        return (
            self.behaviour.latency_ms
            / 1000
            * self._latencies.lognormvariate(0, self.behaviour.latency_spread)
        )

    @contextmanager
    def serving(self, tally: Counter[str]) -> Generator[None]:
        self.in_flight += 1
        tally["peak_in_flight"] = max(tally["peak_in_flight"], self.in_flight)
        try:
            yield
        finally:
            self.in_flight -= 1

    def answered_before(self, request: bytes) -> bool:
        key = hash(request)
        known = key in self._answered
        self._answered[key] = None
        if len(self._answered) > _REMEMBERED_REQUESTS:
            self._answered.popitem(last=False)
        return known


def note_request(tally: Counter[str]) -> None:
    tally["requests"] += 1
    times = cast("dict[str, float]", tally)
    times["last_at"] = time.time()
    times.setdefault("first_at", times["last_at"])


def note_answer(tally: Counter[str], usage: Usage) -> None:
    tally["answered"] += 1
    tally["input_tokens"] += usage.whole_input
    tally["output_tokens"] += usage.output
    tally["tokens"] += usage.whole_input + usage.output
