"""Sorts a provider's errors by what can be done about them."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from ...schemas.errors import CallFailed, RunStopped

MAX_RETRY_AFTER_S = 120
_OUT_OF_MONEY = (
    "insufficient_quota",
    "credit_balance_exhausted",
    "billing_not_active",
    "spend_limit_exceeded",
    "spend_limit_reached",
    "credit balance is too low",
)
_BAD_SETTING = ("unsupported_parameter", "unknown_parameter", "unsupported_value", "model_not_found")
_FATAL_STATUSES = {
    401: "the key was refused",
    402: "the account is out of quota",
    403: "the key may not use this model",
    404: "no such model or endpoint; check its name and base URL",
}


class RateLimited(CallFailed):
    def __init__(self, message: str, retry_after_s: float, limits: dict[str, float]) -> None:
        super().__init__(message, transient=True)
        self.retry_after_s = retry_after_s
        self.limits = limits


class Unavailable(CallFailed):
    """The server or the way to it failed. Trying again may help."""

    def __init__(self, message: str, *, overloaded: bool = False, retry_after_s: float = 0) -> None:
        super().__init__(message, transient=True)
        self.overloaded = overloaded
        self.retry_after_s = retry_after_s


def failure(model: str, status: int, headers: Mapping[str, str], text: str) -> CallFailed | RunStopped:
    said = f"HTTP {status}: {' '.join(text.split())[:400]}"
    if status < 500 and any(sign in text for sign in _OUT_OF_MONEY):
        return RunStopped(f"{model}: {_FATAL_STATUSES[402]} ({said})")
    if status in _FATAL_STATUSES:
        return RunStopped(f"{model}: {_FATAL_STATUSES[status]} ({said})")
    if status == 400 and any(sign in text for sign in _BAD_SETTING):
        return RunStopped(f"{model}: the model or one of its params was rejected ({said})")
    wait_s = _retry_after(headers)
    if wait_s > MAX_RETRY_AFTER_S:
        return RunStopped(f"{model}: the provider asks for a wait of {wait_s:.0f} s (Retry-After; {said})")
    if status == 429 and "Request too large" not in text:
        return RateLimited(f"{model}: {said}", wait_s or 1, stated_limits(headers))
    if status in (408, 409) or status >= 500:
        return Unavailable(f"{model}: {said}", overloaded=status in (503, 529), retry_after_s=wait_s)
    return CallFailed(f"{model}: {said}")


def _retry_after(headers: Mapping[str, str]) -> float:
    stated = headers.get("retry-after", "")
    if seconds := _positive(headers.get("retry-after-ms")) / 1000 or _positive(stated):
        return seconds
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(stated).timestamp() - time.time())
    return 0


_LIMIT_HEADERS = {
    header: kind
    for kind in ("requests", "tokens", "input-tokens", "output-tokens")
    for header in (f"x-ratelimit-limit-{kind}", f"anthropic-ratelimit-{kind}-limit")
} | {"x-ratelimit-limit-project-tokens": "tokens"}


def stated_limits(headers: Mapping[str, str]) -> dict[str, float]:
    """Limits per minute, by what they count. Some servers send 0 or -1 for "unknown"."""
    limits: dict[str, float] = {}
    for header, value in headers.items():
        if (kind := _LIMIT_HEADERS.get(header)) and (limit := _positive(value)):
            limits[kind] = min(limit, limits.get(kind, limit))
    # Anthropic's total merely repeats whichever of its input and output limits is tighter now.
    if limits.get("tokens", 0) in (limits.get("input-tokens"), limits.get("output-tokens")):
        del limits["tokens"]
    return limits


def _positive(text: str | None) -> float:
    with suppress(ValueError):
        if text and 0 < (number := float(text)) < math.inf:
            return number
    return 0
