"""The first reading: each usable request in the window goes into the index.

It works on a batch's columns, since a Python statement per row would cost more than parsing the row.
"""

from collections.abc import Sequence
from datetime import datetime
from itertools import compress
from zoneinfo import ZoneInfo

import numpy as np

from ...schemas.base import Json
from ...schemas.sampling import Sampling
from ..datasets.columns import MISSING
from .index import CHILD, ENTRY, HEAD, OUTSIDE, WHOLE, Index
from .log import Log, as_row
from .rejects import Rejects
from .strata import Strata
from .times import read_times

_EMPTY = (MISSING, None, "", [], {})


class Scan:
    def __init__(self, settings: Sampling, now: datetime, index: Index) -> None:
        self.index = index
        self.since, self.until = settings.window(now)
        self.strata = Strata(settings.by, ZoneInfo(settings.time_zone))
        self.rejects = Rejects()
        self.outside_window = 0
        self.unseen_columns = dict(settings.columns)
        self._log_zone = ZoneInfo(settings.log_time_zone)
        self._start = self.since.timestamp() if self.since else -np.inf
        self._end = self.until.timestamp() if self.until else np.inf

    def read(self, log: Log, number: int) -> None:
        for batch in log.file.batches(self.rejects):
            if log.format == "plain":
                self._add_requests(log, number, *batch)
                continue
            steps = list(log.steps(batch, self.rejects))
            heads = [(line, as_row(step)) for line, step in steps if step.request]
            self._add_requests(log, number, [line for line, _ in heads], [row for _, row in heads])
            if children := [(line, as_row(step)) for line, step in steps if not step.request]:
                keys = log.keys([row for _, row in children])
                entries = [
                    (key, 0, line, number, OUTSIDE, CHILD)
                    for key, (line, _) in zip(keys, children, strict=True)
                ]
                self.index.add(np.array(entries, ENTRY))

    def _add_requests(self, log: Log, number: int, lines: Sequence[int], rows: list[Json]) -> None:
        if not rows:
            return
        for field in list(self.unseen_columns):
            if any(value is not MISSING for value in log.column(rows, field)):
                del self.unseen_columns[field]
        stamps = log.column(rows, "timestamp")
        times = read_times(stamps, self._log_zone)
        problems = {
            int(at): "no timestamp" if stamps[at] in _EMPTY else "the timestamp is not ISO 8601 or Unix time"
            for at in np.flatnonzero(np.isnan(times))
        }
        kept = (times >= self._start) & (times < self._end)
        outside = ~kept & ~np.isnan(times)
        if not log.is_traced:
            self.outside_window += int(outside.sum())
        inputs, outputs = log.column(rows, "input"), log.column(rows, "output")
        if MISSING in outputs:
            problems |= {at: "no output" for at, value in enumerate(outputs) if value is MISSING and kept[at]}
        if MISSING in inputs or not all(inputs):
            problems |= {at: "no input" for at, value in enumerate(inputs) if value in _EMPTY and kept[at]}
        for at, reason in sorted(problems.items()):
            self.rejects.add(log.path, lines[at], reason)
            kept[at] = False

        # A trace outside the window is indexed too, or its children would look like orphans.
        indexed = kept | outside if log.is_traced else kept
        if not indexed.all():
            rows = list(compress(rows, indexed.tolist()))
        entries = np.empty(len(rows), ENTRY)
        entries["key"] = np.array(log.keys(rows), np.uint64)
        entries["time"] = times[indexed]
        numbered = np.arange(lines.start, lines.stop) if isinstance(lines, range) else np.array(lines)
        entries["line"] = numbered[indexed]
        entries["file"] = number
        entries["role"] = HEAD if log.is_traced else WHOLE
        columns = [
            [None if v is MISSING else v for v in log.column(rows, name)] for name in self.strata.fields
        ]
        combinations = np.array(self.strata.combinations(columns) if columns else 0, np.int64)
        entries["stratum"] = np.where(
            kept[indexed], self.strata.numbers(entries["time"], combinations), OUTSIDE
        )
        self.index.add(entries)
