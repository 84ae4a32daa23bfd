"""Drives the runs of one slot: its own, and the scratch runs that check it."""

import asyncio
import signal

import uvloop

from ...schemas.summary import Summary
from ..scheduler.driver import Driver, Placement
from ..scheduler.preparing import Prepared


class Interrupted(Exception):
    """The slot stays open, for a later attempt to go on with."""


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
