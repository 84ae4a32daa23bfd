from pathlib import Path
from typing import Any

import click

from . import OWN_PROCESS, _options


@click.command()
@_options.suite
@_options.selection
@_options.baseline
@_options.no_cache
@_options.budget
@_options.batch
@_options.driving
@click.pass_context
def run(context: click.Context, suite: Path, **arguments: Any) -> None:
    """Run a suite and decide its gates."""
    if context.obj == OWN_PROCESS and not any(map(arguments.get, ("redis_url", "batch", "batch_deadline_h"))):
        from ...workers.relay import launch

        context.call_on_close(launch.end_unused)
        launch.launch_ahead(suite)
    from ..scheduler.preparing import new_run
    from ..store.store import Store
    from ._driving import drive_and_exit, take_options

    options = take_options(arguments)
    drive_and_exit(new_run(Store(), suite, options), **arguments)
