"""The second reading: the chosen requests, still unmasked and only in memory."""

from collections import defaultdict
from zoneinfo import ZoneInfo

import numpy as np

from ...schemas.base import Json
from ...schemas.errors import InputError
from ..datasets.columns import MISSING
from .choice import Pick
from .formats import Step, assemble
from .log import Log, as_row, identity
from .log_files import Batch
from .rejects import Rejects
from .times import read_times


def fetch(logs: list[Log], picks: list[Pick], log_zone: ZoneInfo) -> list[Json]:
    keys = {pick.key for pick in picks}
    lines: defaultdict[int, set[int]] = defaultdict(set)
    for pick in picks:
        lines[pick.file].add(pick.line)
    requests: dict[int, Json] = {}
    traces: defaultdict[int, dict[str, Step]] = defaultdict(dict)
    counted_before = Rejects()
    for number, log in enumerate(logs):
        if log.is_traced:  # a trace's steps may be anywhere, in any file
            for batch in log.file.batches(counted_before):
                steps = [step for _, step in log.steps(batch, counted_before)]
                for key, step in zip(log.keys(list(map(as_row, steps))), steps, strict=True):
                    if key in keys:
                        traces[key].setdefault(f"{step.id} {step.start}", step)
        elif wanted := lines[number]:
            for batch in log.file.batches(counted_before, sorted(wanted)):
                for line, row in zip(*batch, strict=True):
                    if line in wanted:
                        requests |= _whole_request(log, line, row)
    for key, by_id in traces.items():
        steps = list(by_id.values())
        if any(step.request for step in steps):
            order = np.argsort(read_times([step.start for step in steps], log_zone), kind="stable")
            request = assemble([steps[at] for at in order])
            requests.setdefault(key, request | {"id": identity(steps[0].trace, request)})
    if lost := next((pick for pick in picks if pick.key not in requests), None):
        raise InputError(
            f"{logs[lost.file].path}: was rewritten while it was read; sample a copy, or try again"
        )
    return [requests[pick.key] for pick in picks]


def _whole_request(log: Log, line: int, row: Json) -> dict[int, Json]:
    if log.format == "plain":
        request = log.plain_request(row)
        return {log.keys([row])[0]: request | {"id": identity(request.get("id", MISSING), row)}}
    return {
        log.keys([as_row(step)])[0]: assemble([step]) | {"id": identity(step.trace, as_row(step))}
        for _, step in log.steps(Batch([line], [row]), Rejects())
    }
