import time

import click

from . import _options


@click.command()
@_options.run_name
def cancel(run_name: str | None) -> None:
    """Stop a run (by default the latest in progress), so that it can be resumed."""
    from ...schemas.errors import InputError
    from ..store.store import Store

    store = Store()
    run = store.find(run_name) if run_name else next(iter(store.running()), None)
    if run is None or not store.is_driven(run):
        raise InputError(f"{f'run {run.id} is not' if run else 'no run is'} in progress in {store.home}")
    store.update(run, cancelled=True)
    deadline = time.monotonic() + 20
    while (driven := store.is_driven(run)) and time.monotonic() < deadline:
        time.sleep(0.1)
    click.echo(
        f"Run {run.id} {'was asked to stop' if driven else 'has stopped'}; `evalfleet resume` finishes it."
    )
