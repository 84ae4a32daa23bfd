"""Which stratum a request is in, and how many cases each stratum gets."""

from collections import Counter
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import lru_cache
from heapq import heapify, heapreplace
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from ...schemas.base import as_text
from ...schemas.errors import InputError
from .times import Times

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_BY_TIME: dict[str, Callable[[int, int], str]] = {
    "day_type": lambda day, hour: "weekend" if day >= 5 else "weekday",
    "time_of_day": lambda day, hour: ("night", "morning", "afternoon", "evening")[hour // 6],
    "weekday": lambda day, hour: _DAYS[day],
    "hour": lambda day, hour: f"{hour:02}",
}
_WEEK_HOURS = 7 * 24
_MOST_COMBINATIONS = 1000
_QUARTER_S = 900  # every zone's offset is a multiple of it

Values = tuple[str, ...]


class Strata:
    """Numbers a request by its hour of the week and its combination of field values."""

    def __init__(self, by: list[str], zone: ZoneInfo) -> None:
        self.names = list(dict.fromkeys(["day_type", "time_of_day", *by]))
        self.fields = [name for name in self.names if name not in _BY_TIME]
        self._zone = zone
        self._combinations: dict[Values, int] = {}
        self._hour_of_week = lru_cache(maxsize=2**16)(self._local_hour)

    def combinations(self, columns: list[list[Any]]) -> list[int]:
        texts = [
            column if set(map(type, column)) <= {str} else ["" if v is None else as_text(v) for v in column]
            for column in columns
        ]
        known = self._combinations
        numbers = [known.setdefault(values, len(known)) for values in zip(*texts, strict=True)]
        if len(known) > _MOST_COMBINATIONS:
            raise InputError(
                f"`by` {', '.join(self.fields)} has over {_MOST_COMBINATIONS:,} values; choose fields with fewer"
            )
        return numbers

    def numbers(self, times: Times, combinations: NDArray[Any]) -> NDArray[np.int64]:
        quarters, positions = np.unique((times / _QUARTER_S).astype(np.int64), return_inverse=True)
        hours = np.array(list(map(self._hour_of_week, quarters.tolist())), dtype=np.int64)
        return combinations * _WEEK_HOURS + hours[positions]

    def values(self, numbers: list[int]) -> dict[int, Values]:
        combinations = list(self._combinations) or [()]
        result: dict[int, Values] = {}
        for number in numbers:
            combination, hour = divmod(number, _WEEK_HOURS)
            fields = dict(zip(self.fields, combinations[combination], strict=True))
            result[number] = tuple(
                fields[name] if name in fields else _BY_TIME[name](*divmod(hour, 24)) for name in self.names
            )
        return result

    def never_filled(self) -> list[str]:
        return [name for at, name in enumerate(self.fields) if not any(v[at] for v in self._combinations)]

    def _local_hour(self, quarter: int) -> int:
        moment = datetime.fromtimestamp(quarter * _QUARTER_S, self._zone)
        return moment.weekday() * 24 + moment.hour


def coarsened(counts: Mapping[Values, int], size: int) -> tuple[int, Counter[Values]]:
    """A stratum with no case would be missing from the estimate, so drop the last names until all fit."""
    depth = len(next(iter(counts)))
    while len({values[:depth] for values in counts}) > size:
        depth -= 1
    groups: Counter[Values] = Counter()
    for values, count in counts.items():
        groups[values[:depth]] += count
    return depth, groups


def allocate(counts: Mapping[Values, int], size: int) -> dict[Values, int]:
    """One each, and the rest in proportion, by Sainte-Laguë's method."""
    if size >= sum(counts.values()):
        return dict(counts)
    shares = dict.fromkeys(counts, 1)
    claims = [(-count / 1.5, values) for values, count in counts.items()]
    heapify(claims)
    for _ in range(size - len(counts)):
        values = claims[0][1]
        shares[values] += 1
        heapreplace(claims, (-counts[values] / (shares[values] + 0.5), values))
    return shares
