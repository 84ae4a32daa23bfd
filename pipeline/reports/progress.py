"""Live progress on standard error."""

import os
import sys
import time

from ...schemas.run import Progress
from . import wording

_LOG_EVERY_S, _LOG_NEWS_AFTER_S = 30, 2


def progress_line(progress: Progress) -> str:
    parts = [f"{progress.done:,} of {progress.total:,} cases"]
    if progress.per_second:
        left_s = (progress.total - progress.done) / progress.per_second
        parts.append(f"{progress.per_second:,.1f}/s, {wording.duration(left_s)} left")
    if progress.calls or progress.cached:
        parts.append(
            f"{progress.calls:,} calls, {progress.cached:,} cached, cost {wording.dollars(progress.cost_usd)}"
        )
    if progress.waiting_for:
        parts.append(f"waiting for {progress.waiting_for}")
    return wording.one_line(" · ".join(parts))


class ProgressDisplay:
    """One line that redraws itself on a terminal; in a log, a line now and then."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._shown_at = time.monotonic()
        self._waited_for = ""

    def show(self, progress: Progress) -> None:
        line, age_s = progress_line(progress), time.monotonic() - self._shown_at
        waiting_for = progress.waiting_for.partition(":")[0]
        if self._live:
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80  # 0 if nobody has set it
            print(f"\r\x1b[K{line[: width - 1]}", end="", file=sys.stderr, flush=True)
        elif age_s > _LOG_EVERY_S or (
            waiting_for not in ("", self._waited_for) and age_s > _LOG_NEWS_AFTER_S
        ):
            print(line, file=sys.stderr, flush=True)
            self._shown_at, self._waited_for = time.monotonic(), waiting_for

    def clear(self) -> None:
        if self._live:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
