from pathlib import Path
from typing import Any

import click

from . import _options


@click.command()
@_options.suite
@_options.selection
@_options.baseline
@_options.no_cache
@_options.budget
@_options.batch
@_options.driving
def run(suite: Path, **arguments: Any) -> None:
    """Run a suite and decide its gates."""
    from ..scheduler.preparing import new_run
    from ..store.store import Store
    from ._driving import drive_and_exit, take_options

    options = take_options(arguments)
    drive_and_exit(new_run(Store(), suite, options), **arguments)
