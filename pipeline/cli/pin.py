import click

from . import _options


@click.command()
@_options.run_name
@click.option("--undo", is_flag=True, help="Take the pin off.")
def pin(run_name: str | None, undo: bool) -> None:
    """Keep a run (by default the latest) as a baseline, whatever `prune` removes."""
    from ..store.store import Store

    store = Store()
    run = store.find(run_name)
    store.update(run, pinned=not undo)
    click.echo(f"Run {run.id} is {'no longer ' if undo else ''}pinned.")
