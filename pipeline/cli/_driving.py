"""What the commands that drive a run have in common."""

import asyncio
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout, suppress
from typing import Any, NoReturn

import click
import uvloop
from click.core import ParameterSource

from ...schemas.errors import InputError
from ...schemas.run import Selection
from ...schemas.summary import Summary
from ..reports.progress import ProgressDisplay
from ..reports.terminal import render_summary
from ..scheduler.driver import Driver, Placement
from ..scheduler.preparing import Options, Prepared
from . import EXIT_CODES


def take_options(arguments: dict[str, Any]) -> Options:
    """Remove from `arguments` those that shape a new run."""
    chosen = {name: arguments.pop(name) for name in Selection.model_fields if name in arguments}
    return Options(
        selection=Selection(**chosen),
        repeats=arguments.pop("repeats", None),
        use_cache=not arguments.pop("no_cache", False),
        budget_usd=arguments.pop("budget_usd", None),
        baseline=arguments.pop("baseline", None),
    )


def drive_and_exit(
    preparation: AbstractContextManager[Prepared],
    *,
    as_json: bool,
    run_id: str | None = None,
    **placement: Any,
) -> NoReturn:
    """`run_id` is shown in place of the id of a scratch run, which no later command could find."""
    place = _checked(Placement(**placement))
    with stdout_reserved(), preparation as prepared:
        summary = uvloop.run(_drive(prepared, place))
    summary.run_id = run_id or summary.run_id
    with suppress(BrokenPipeError):  # the verdict stands whether or not anyone reads it
        click.echo(summary.model_dump_json(indent=2) if as_json else render_summary(summary))
    sys.exit(EXIT_CODES[summary.status])


def _checked(placement: Placement) -> Placement:
    if placement.batch_deadline_h:
        if placement.batch is False:
            raise InputError("--batch-deadline is for batch runs; drop it or --no-batch")
        placement.batch = True
    # A Redis from the environment is only a default.
    source = placement.batch and click.get_current_context().get_parameter_source("redis_url")
    if source == ParameterSource.COMMANDLINE:
        raise InputError("--batch runs in this process, as the provider does the work; drop it or --redis")
    return placement


async def _drive(prepared: Prepared, placement: Placement) -> Summary:
    display = ProgressDisplay()
    driver = Driver(prepared, placement, display.show)
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, driver.stop, "interrupted")
    try:
        return await driver.drive()
    finally:
        display.clear()


@contextmanager
def stdout_reserved() -> Iterator[None]:
    """Whatever the user's code prints goes to standard error."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
