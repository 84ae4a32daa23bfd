from pathlib import Path

import click


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
def load(file: Path) -> None:
    """Add a saved run to the history. Nothing in the file is run."""
    from ..store.run_file import load_run
    from ..store.store import Store

    run, is_new = load_run(Store(), file)
    click.echo(f"Loaded run {run.id}." if is_new else f"Run {run.id} is already here; nothing changed.")
