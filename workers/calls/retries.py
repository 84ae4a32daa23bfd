"""When to try a call again, and when to give up on a whole service."""

import random
import time
from dataclasses import dataclass

from ...schemas.errors import CallFailed, RunStopped
from ..providers.failures import RateLimited, Unavailable

FIRST_BACKOFF_S, LONGEST_BACKOFF_S = 0.1, 4
MAX_TIMEOUTS = 3
MAX_REFUSALS = 20
HOPELESS_CALLS = 25
OUTAGE_S = 600


class TimedOut(Unavailable):
    pass


@dataclass
class Attempts:
    """Of one call. Refusals are the limiter's business, so they do not use up retries."""

    retries: int
    failures: int = 0
    timeouts: int = 0
    refusals: int = 0

    @property
    def made(self) -> int:
        return self.failures + self.refusals

    def backoff_after(self, error: CallFailed) -> float | None:
        """Seconds to wait before the next attempt, or None if there is to be none."""
        if isinstance(error, RateLimited):
            self.refusals += 1
            return 0 if self.refusals < MAX_REFUSALS else None
        self.failures += 1
        self.timeouts += isinstance(error, TimedOut)
        if (
            not isinstance(error, Unavailable)
            or self.failures > self.retries
            or self.timeouts >= MAX_TIMEOUTS
        ):
            return None
        longest = min(LONGEST_BACKOFF_S, FIRST_BACKOFF_S * 2**self.failures)
        return error.retry_after_s + random.uniform(longest / 4, longest)


@dataclass
class Health:
    """Of one service in one run. One that has worked is given time to come back."""

    has_worked: bool = False
    given_up: int = 0
    failing_since: float | None = None

    def worked(self) -> None:
        self.has_worked, self.given_up, self.failing_since = True, 0, None

    def failed(self, error: CallFailed, *, for_good: bool) -> None:
        if not error.transient:
            return
        self.given_up += for_good
        self.failing_since = self.failing_since or time.monotonic()
        long_down = time.monotonic() - self.failing_since > OUTAGE_S
        if self.given_up >= HOPELESS_CALLS and (long_down or not self.has_worked):
            raise RunStopped(f"too many errors: {self.given_up} calls in a row failed, the last with {error}")
