"""Adds up what a run spent."""

import time
from collections.abc import Iterable

from ...schemas.summary import Usage
from ...schemas.usage import Spend, merged


def total_usage(spends: Iterable[Spend]) -> Usage:
    parts = merged(spends)
    oldest = min((part.oldest_cached_at for part in parts if part.oldest_cached_at), default=None)
    return Usage(
        calls=sum(part.calls for part in parts),
        cached=sum(part.cached for part in parts),
        cost_usd=None if any(part.unpriced for part in parts) else sum(part.cost_usd for part in parts),
        saved_usd=None
        if any(part.unpriced_cached for part in parts)
        else sum(part.saved_usd for part in parts),
        input_tokens=sum(part.input_tokens for part in parts),
        output_tokens=sum(part.output_tokens for part in parts),
        retries=sum(part.retries for part in parts),
        oldest_cached_s=oldest and time.time() - oldest,
        parts=parts,
    )
