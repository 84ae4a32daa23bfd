"""Drives the runs of one slot: its own, and the scratch runs that check it."""

import asyncio
import signal

import uvloop

from ...schemas.errors import RunStopped
from ...schemas.run import Run
from ...schemas.summary import Summary
from ..scheduler.driver import Driver, Placement
from ..scheduler.preparing import Prepared
from ..store.store import Store


class Interrupted(Exception):
    """The slot stays open, for a later attempt to go on with."""


class Cancelled(Exception):
    """Someone stopped a scratch run, and so the slot."""


def spent_usd(store: Store, run: Run) -> float:
    return sum(row.cost_usd for row in store.results(run).spend())


def drive_aside(scratch: Prepared, payer: Run, placement: Placement) -> Summary:
    """At `payer`'s cost, within what is left of its budget."""
    store, budget = scratch.store, payer.spec.budget_usd
    if budget is not None:
        scratch.run.spec.budget_usd = max(0, budget - spent_usd(store, payer))
    try:
        summary = drive(scratch, placement)
    finally:
        store.pass_bill(scratch.run, payer)
    if summary.stop_reason == "cancelled":
        raise Cancelled(summary.stop_reason)
    if summary.stop_reason and not summary.over_budget:
        raise RunStopped(summary.stop_reason)
    return summary


def drive(prepared: Prepared, placement: Placement) -> Summary:
    async def until_signalled() -> Summary:
        driver = Driver(prepared, placement)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, driver.stop, "interrupted")
        try:
            return await driver.drive()
        finally:
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().remove_signal_handler(number)

    summary = uvloop.run(until_signalled())
    if summary.stop_reason == "interrupted":
        raise Interrupted(summary.stop_reason)
    return summary
