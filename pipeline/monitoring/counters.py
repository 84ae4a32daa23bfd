"""Totals over all runs that a store has ever held."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, get_args

from ...schemas.summary import Verdict
from ...schemas.usage import LATENCY_BUCKETS
from ..store.services import public_name
from .families import Families

_SPEND_COUNTERS = {
    "calls": ("calls", "Calls that were answered, and so paid for."),
    "cached": ("cache_hits", "Calls that the cache answered."),
    "retries": ("retries", "Calls that were tried again."),
    "rate_limited": ("rate_limited_calls", "Calls that were refused with a 429, and tried again."),
    "input_tokens": ("input_tokens", "Input tokens of paid calls."),
    "output_tokens": ("output_tokens", "Output tokens of paid calls."),
    "cost_usd": ("cost_usd", "Cost of the calls whose price is known."),
    "unpriced": ("unpriced_calls", "Paid calls whose price is unknown."),
    "saved_usd": ("saved_usd", "What the cache's answers would have cost."),
    "limiter_wait_s": ("limiter_wait_seconds", "Time spent waiting for the limiter, summed over calls."),
}


def add_counters(families: Families, db: sqlite3.Connection) -> None:
    _add_runs(families, db)
    _add_trials(families, db)
    _add_spend(families, db)


def _add_runs(families: Families, db: sqlite3.Connection) -> None:
    runs = families.counter("runs", "Runs that came to a verdict. A resumed run counts again.")
    for (suite,), counts in _grouped(db.execute("SELECT * FROM run_counts")).items():
        for verdict in get_args(Verdict):
            runs.add({"suite": suite, "status": verdict}, counts[verdict])


def _add_trials(families: Families, db: sqlite3.Connection) -> None:
    trials = families.counter("trials", "Trials scored.")
    for (suite, target), counts in _grouped(db.execute("SELECT * FROM trial_counts")).items():
        for status in ("pass", "fail", "error"):
            trials.add({"suite": suite, "target": target, "status": status}, counts[status])


def _add_spend(families: Families, db: sqlite3.Connection) -> None:
    counters = {field: families.counter(*about) for field, about in _SPEND_COUNTERS.items()}
    latency = families.declare("histogram", "call_duration_seconds", "Time to a paid call's reply.")
    rows = (
        (suite, role, name, public_name(model), field, amount)
        for suite, role, name, model, field, amount in db.execute("SELECT * FROM spend_counts")
    )
    for key, amounts in _grouped(rows).items():
        labels = dict[str, str](zip(("suite", "role", "name", "model"), key, strict=True))
        for field, counter in counters.items():
            counter.add(labels, amounts[field])
        calls = 0
        for bound in LATENCY_BUCKETS:
            calls += amounts[bound]
            latency.add(labels | {"le": bound}, calls, "_bucket")
        latency.add(labels, calls, "_count")
        latency.add(labels, amounts["latency_s"], "_sum")


def _grouped(rows: Iterable[Any]) -> dict[tuple[str, ...], Counter[str]]:
    """What has not happened yet reads as 0, so that Prometheus sees its first occurrence as a rise."""
    groups: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for *key, kind, amount in rows:
        groups[tuple(key)][kind] += amount
    return groups
