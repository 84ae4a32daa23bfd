"""Rate limits as buckets that refill continuously."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from .behaviour import Behaviour

Charges = Mapping[str, int]
"""An amount for each of: requests, tokens, input-tokens, output-tokens."""


class Bucket:
    def __init__(self, per_minute: int, burst_s: float) -> None:
        self.per_minute = per_minute
        self._rate = per_minute / 60
        self._capacity = self._level = max(1.0, self._rate * burst_s)
        self._filled_at = time.monotonic()

    @property
    def remaining(self) -> int:
        return max(0, int(self._level))

    def refill(self) -> None:
        now = time.monotonic()
        self._level = min(self._capacity, self._level + (now - self._filled_at) * self._rate)
        self._filled_at = now

    def spend(self, amount: int) -> None:
        self._level = min(self._capacity, self._level - amount)

    def seconds_until(self, amount: float) -> float:
        """More than a burst's worth needs only a full bucket, and leaves it in debt."""
        return max(0.0, (min(amount, self._capacity) - self._level) / self._rate)

    def seconds_until_full(self) -> float:
        return self.seconds_until(self._capacity)


class Shortfall(NamedTuple):
    dimension: str
    limit: int
    requested: int
    wait_s: float | None
    """None if the request is larger than a whole minute's allowance, so that waiting cannot help."""

    def describe(self, model: str) -> str:
        problem = "Request too large" if self.wait_s is None else "Rate limit reached"
        amounts = f"Limit {self.limit}, Requested {self.requested}"
        return f"{problem} for {model} on {self.dimension} per min: {amounts}."


class Limits:
    def __init__(self, behaviour: Behaviour) -> None:
        per_minute = {
            "requests": behaviour.rpm,
            "tokens": behaviour.tpm,
            "input-tokens": behaviour.input_tpm,
            "output-tokens": behaviour.output_tpm,
        }
        self.buckets = {name: Bucket(limit, behaviour.burst_s) for name, limit in per_minute.items() if limit}

    def admit(self, charges: Charges, *, refusals_count: bool) -> Shortfall | None:
        """Takes every charge, or names the limit with the longest wait."""
        longest, shortfall = 0.0, None
        for name, bucket in self.buckets.items():
            bucket.refill()
            amount = charges.get(name, 0)
            if amount > bucket.per_minute:
                return Shortfall(name, bucket.per_minute, amount, None)
            if (wait := bucket.seconds_until(amount)) > longest:
                longest, shortfall = wait, Shortfall(name, bucket.per_minute, amount, wait)
        if shortfall is None:
            self.spend(charges)
        elif refusals_count and (requests := self.buckets.get("requests")) and requests.remaining:
            requests.spend(1)
        return shortfall

    def spend(self, charges: Charges) -> None:
        for name, bucket in self.buckets.items():
            bucket.refill()
            bucket.spend(charges.get(name, 0))
