from typing import Any

import click

from . import _options


@click.command()
@click.argument("baseline", required=False)
@_options.run_name
@_options.driving
def compare(baseline: str | None, run_name: str | None, **arguments: Any) -> None:
    """Compare a run (by default the latest) with an earlier one, case by case.

    BASELINE is a run, or a file from `evalfleet save`; by default the suite's previous finished run.
    Where their scorers differ, its outputs are scored again by RUN's. No target is called.
    """
    from ..scheduler.baselines import run_before
    from ..scheduler.preparing import comparison
    from ..store.store import Store
    from ._driving import drive_and_exit

    store = Store()
    run = store.find(run_name)
    drive_and_exit(comparison(store, baseline or run_before(store, run).id, run), run_id=run.id, **arguments)
