from pathlib import Path
from typing import Any

import click

from . import _options


@click.command()
@_options.run_name
@click.option(
    "--suite", type=click.Path(path_type=Path), help="Take scorers from here, not from the run's own file."
)
@_options.baseline
@_options.no_cache
@_options.budget
@_options.batch
@_options.driving
def rescore(run_name: str | None, suite: Path | None, **arguments: Any) -> None:
    """Apply today's scorers and gates to a run's stored outputs, as a new run."""
    from ..scheduler.preparing import rescored_run
    from ..store.store import Store
    from ._driving import drive_and_exit, take_options

    store, options = Store(), take_options(arguments)
    drive_and_exit(rescored_run(store, store.find(run_name), suite, options), **arguments)
