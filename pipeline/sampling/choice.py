"""From the index: how much traffic each stratum had, and which requests stand for it."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from .index import CHILD, HEAD, OUTSIDE, WHOLE, differs_from_previous
from .log import Log
from .scan import Scan
from .strata import Values, allocate, coarsened


class Pick(NamedTuple):
    time: float
    key: int
    file: int
    line: int
    stratum: Values
    weight: float


class Census:
    def __init__(self, scan: Scan, logs: list[Log]) -> None:
        self._index = scan.index
        self.duplicates = 0
        self.outside_window = scan.outside_window
        by_number: Counter[int] = Counter()
        for entries in scan.index.parts():
            first = differs_from_previous(entries, "key")
            role, inside = entries["role"], entries["stratum"] != OUTSIDE
            # A trace may have several heads, but not two that start together.
            repeated = (role == WHOLE) | ((role == HEAD) & ~differs_from_previous(entries, "time"))
            self.duplicates += int((~first & repeated & inside).sum())
            self.outside_window += int((first & ~inside & (role == HEAD)).sum())
            for file, line in entries[first & (role == CHILD)][["file", "line"]].tolist():
                scan.rejects.add(logs[file].path, line, "its trace has no usable root or messages")
            numbers, counts = np.unique(entries["stratum"][first & inside], return_counts=True)
            by_number.update(dict(zip(numbers.tolist(), counts.tolist(), strict=True)))
        self._values = scan.strata.values(list(by_number))
        self.requests: Counter[Values] = Counter()
        for number, count in by_number.items():
            self.requests[self._values[number]] += count

    def choose(self, size: int) -> tuple[int, list[Pick]]:
        """How many of the strata's names were used, and each stratum's lowest keys in order of time."""
        depth, groups = coarsened(self.requests, size)
        shares = allocate(groups, size)
        lacking = Counter(shares)
        picks: list[Pick] = []
        for entries in self._index.parts():
            unfilled = [number for number, values in self._values.items() if lacking[values[:depth]]]
            if not unfilled:
                break
            candidates = entries[
                differs_from_previous(entries, "key") & np.isin(entries["stratum"], unfilled)
            ]
            for key, time, line, file, number, _ in candidates.tolist():
                values = self._values[number]
                if lacking[group := values[:depth]]:
                    lacking[group] -= 1
                    picks.append(Pick(time, key, file, line, values, groups[group] / shares[group]))
        return depth, sorted(picks)
