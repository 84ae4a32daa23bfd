"""Timestamps as logs write them, in seconds since 1970. NaN stands for one that cannot be read."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from .log_files import map_with_fallback

Times = NDArray[np.float64]

_EPOCH = datetime(1970, 1, 1)
_EARLIEST, _LATEST = 1e8, 1e10  # 1973 to 2286: narrow enough to tell seconds from milliseconds
_NUMBER = re.compile(r"\d{9,19}(\.\d+)?", re.ASCII)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?(?:[ T]+(\d\d?)(:.*))?")


def read_times(values: list[Any], zone: ZoneInfo) -> Times:
    if all(type(value) in (int, float) for value in values):
        return _from_any_unit(np.array(values, dtype=float))
    moments = map_with_fallback(datetime.fromisoformat, _loosely, values)
    if zone.key != "UTC":
        moments = [moment if moment.tzinfo else moment.replace(tzinfo=zone) for moment in moments]
    times = np.array([m.timestamp() if m.tzinfo else (m - _EPOCH).total_seconds() for m in moments])
    # Numbers end up here, even those that `fromisoformat` took for a date in the 1700s.
    if (doubtful := np.flatnonzero((times < _EARLIEST) | (times > _LATEST))).size:
        texts = [str(values[index]).strip() for index in doubtful]
        times[doubtful] = _from_any_unit(
            np.array([float(t) if _NUMBER.fullmatch(t) else np.nan for t in texts])
        )
    return times


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def _from_any_unit(numbers: Times) -> Times:
    for _ in ("milli", "micro", "nano"):
        numbers = np.where(numbers > _LATEST, numbers / 1000, numbers)
    return np.where((numbers >= _EARLIEST) & (numbers <= _LATEST), numbers, np.nan)


def _loosely(value: Any) -> datetime:
    """Never 01/02/2024, which has two readings."""
    text = value.strip() if isinstance(value, str) else ""
    with suppress(ValueError, OverflowError):
        if match := _YEAR_FIRST.fullmatch(re.sub(r" ?(UTC|GMT|z)$", "Z", text)):
            year, month, day, hour, rest = match.groups()
            return datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{hour or 0:0>2}{rest or ''}")
        if text.endswith("GMT") or re.search(r" [+-]\d{4}$", text):
            return parsedate_to_datetime(text)
    return _EPOCH
