"""The scorers of a case, in the order in which they run."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from itertools import compress
from typing import NamedTuple

from ..schemas.errors import FieldError, choices
from .scorer import Scorer


class Step(NamedTuple):
    name: str
    scorer: Scorer
    fingerprint: str
    stage: int = 0
    """A step runs after those that it requires, and together with the others of its stage."""


class Steps:
    """Most cases have the same ones, so what follows from them is worked out once."""

    def __init__(self, steps: Iterable[Step]) -> None:
        self._all = steps = list(steps)
        self.of_one_output = [step for step in steps if not step.scorer.pairwise]
        self.pairwise = [step for step in steps if step.scorer.pairwise]
        self.names = tuple(step.name for step in steps)
        self.judged_names = tuple(step.name for step in steps if step.scorer.asks_a_judge)
        self.pairwise_names = tuple(step.name for step in self.pairwise)
        self.timed = any(step.scorer.timed for step in steps)
        self.scoped = any(step.scorer.datasets or step.scorer.tags for step in steps)
        self._subset = lru_cache(maxsize=256)(lambda kept: Steps(compress(steps, kept)))

    def __iter__(self) -> Iterator[Step]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)

    def only(self, wanted: Callable[[Step], bool]) -> "Steps":
        return self._subset(tuple(map(wanted, self._all)))


def in_order(steps: dict[str, Step]) -> Steps:
    for name, step in steps.items():
        if unknown := [required for required in step.scorer.requires if required not in steps]:
            problem = f"there is no scorer '{unknown[0]}'; {choices(unknown[0], steps)}"
            raise FieldError(("scorers", name, "requires"), problem)
        if pairwise := [required for required in step.scorer.requires if steps[required].scorer.pairwise]:
            problem = f"'{pairwise[0]}' is pairwise, and so never affects a trial; remove it here"
            raise FieldError(("scorers", name, "requires"), problem)
    stages: dict[str, int] = {}
    try:
        for name in TopologicalSorter(
            {name: step.scorer.requires for name, step in steps.items()}
        ).static_order():
            stages[name] = max((stages[required] + 1 for required in steps[name].scorer.requires), default=0)
    except CycleError as error:
        circle = error.args[1]
        problem = f"these require each other: {', '.join(circle[1:])}; remove one"
        raise FieldError(("scorers", circle[0], "requires"), problem) from None
    staged = (step._replace(stage=stages[name]) for name, step in steps.items())
    return Steps(sorted(staged, key=lambda step: step.stage))
