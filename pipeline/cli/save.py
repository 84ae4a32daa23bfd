from pathlib import Path

import click

from . import _options


@click.command()
@_options.run_name
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="FILE", help="Where to write.")
def save(run_name: str | None, out: Path) -> None:
    """Write a run (by default the latest) to one file, for `--baseline FILE` or `load`."""
    from ..store.run_saving import save_run
    from ..store.store import Store

    store = Store()
    run = store.find(run_name)
    save_run(store, run, out)
    click.echo(f"Saved run {run.id} to {out}.")
