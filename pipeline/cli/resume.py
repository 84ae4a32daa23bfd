from typing import Any

import click

from . import _options


@click.command()
@_options.run_name
@_options.budget
@_options.batch
@_options.driving
def resume(run_name: str | None, budget_usd: float | None, **arguments: Any) -> None:
    """Finish what is missing or errored in a run (by default the latest)."""
    from ..scheduler.preparing import resumed_run
    from ..store.store import Store
    from ._driving import drive_and_exit

    store = Store()
    drive_and_exit(resumed_run(store, store.find(run_name), budget_usd), **arguments)
