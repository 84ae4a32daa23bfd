"""A batch, in no provider's form. It makes progress whenever someone looks at it."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...schemas.base import Json
from .behaviour import Behaviour

Ending = Literal["completed", "expired", "cancelled", "failed"]


class Outcome(NamedTuple):
    status: int
    body: Json


@dataclass
class BatchJob:
    id: str
    requests: dict[str, Json]
    """Bodies by `custom_id`."""
    behaviour: Callable[[], Behaviour]
    answer: Callable[[Json], Outcome | None]
    """None for a request that never finishes."""
    created_at: float = field(default_factory=time.time)
    outcomes: dict[str, Outcome | None] = field(default_factory=dict)
    ending: Ending | None = None
    cancelling: bool = False

    @property
    def finished(self) -> list[Outcome]:
        return list(filter(None, self.outcomes.values()))

    def advance(self) -> None:
        if self.ending:
            return
        if self.cancelling:
            self.ending = "cancelled"
            return
        behaviour, age_s, size = self.behaviour(), time.time() - self.created_at, len(self.requests)
        worked_s = min(age_s, behaviour.batch_expiry_s)
        due = size if worked_s >= behaviour.batch_s else int(size * worked_s / behaviour.batch_s)
        for custom_id in list(self.requests)[len(self.outcomes) : due]:
            self.outcomes[custom_id] = self.answer(self.requests[custom_id])
        if len(self.finished) == size:
            self.ending = "completed"
        elif age_s >= behaviour.batch_expiry_s:
            self.ending = "expired"

    def cancel(self) -> None:
        self.advance()
        self.cancelling = self.ending is None

    def results(self) -> list[tuple[str, Outcome | None]]:
        """Shuffled, as the providers promise no order."""
        results = [(custom_id, self.outcomes.get(custom_id)) for custom_id in self.requests]
        random.Random(self.behaviour().seed).shuffle(results)
        return results
