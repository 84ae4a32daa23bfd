"""What cases come to in one scope. Statistics work from these counts alone."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from math import fsum, inf
from typing import NamedTuple


class Counts(NamedTuple):
    """Of one case's repeats. A pairwise game counts as two trials, so that a tie is one of each."""

    passed: int
    failed: int
    errored: int
    skipped: int

    @property
    def share(self) -> float | None:
        return self.passed / (self.passed + self.failed) if self.passed + self.failed else None

    def share_if(self, *, errors_pass: bool) -> float | None:
        counted = self.passed + self.failed + self.errored
        return (self.passed + errors_pass * self.errored) / counted if counted else None


class Drawn(NamedTuple):
    """Of one sampled case."""

    dataset: str
    stratum: tuple[str, ...]
    weight: float
    counts: Counts


@dataclass
class Tally:
    cases: Counter[Counts] = field(default_factory=Counter)
    drawn: Counter[Drawn] = field(default_factory=Counter)
    """Those of the cases that were sampled from logs."""
    values: int = 0
    value_sum: float = 0
    minimum: float = inf

    def update(self, other: "Tally") -> None:
        self.cases.update(other.cases)
        self.drawn.update(other.drawn)
        self.values += other.values
        self.value_sum += other.value_sum
        self.minimum = min(self.minimum, other.minimum)

    def weighted(self) -> Counter[tuple[float, Counts]]:
        """Each sample's weights average 1, so that it does not drown the datasets beside it."""
        means = {
            dataset: mean_weight(
                (case.weight, n) for case, n in self.drawn.items() if case.dataset == dataset
            )
            for dataset in {case.dataset for case in self.drawn}
        }
        found = Counter({(1.0, counts): times for counts, times in self.cases.items()})
        for case, times in self.drawn.items():
            found[1.0, case.counts] -= times
            found[case.weight / means[case.dataset], case.counts] += times
        return +found

    def moved(self, passes: int) -> "Tally":
        """With so many of the sampled trials turned from failures to passes, or back, spread over the strata."""
        step, moved = 1 if passes > 0 else -1, Counter(self.drawn)
        able = sorted(
            (case, n)
            for case, n in self.drawn.items()
            if (case.counts.failed if step > 0 else case.counts.passed)
        )
        share, seen = min(1, abs(passes) / sum(n for _, n in able)) if able else 0, 0
        for case, times in able:
            turned = round(share * (seen + times)) - round(share * seen)
            counts = case.counts._replace(passed=case.counts.passed + step, failed=case.counts.failed - step)
            moved.update({case: -turned, case._replace(counts=counts): turned})
            seen += times
        return replace(self, drawn=+moved)

    @property
    def total(self) -> Counts:
        return Counts(
            *(sum(counts[kind] * times for counts, times in self.cases.items()) for kind in range(4))
        )


def mean_weight(cases: Iterable[tuple[float, int]]) -> float:
    """From how many cases have each weight. Those that were not sampled have 0, and are left out."""
    drawn = [(weight, n) for weight, n in cases if weight]
    return fsum(weight * n for weight, n in drawn) / sum(n for _, n in drawn) if drawn else 1


Pairs = Counter[tuple[Counts, Counts, float]]
"""How many cases had each result for the baseline and the candidate, and each weight. Weights average 1."""
