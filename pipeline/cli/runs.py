import click

from . import _options


@click.command()
@click.option("--suite", metavar="NAME", help="Only runs of the suite with this name.")
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True, metavar="N")
@_options.as_json
def runs(suite: str | None, limit: int, as_json: bool) -> None:
    """List runs, newest first."""
    from itertools import islice

    import orjson

    from ..reports.history import history_record, render_history
    from ..store.store import Store

    store = Store()
    records = [history_record(store, run) for run in islice(store.history(suite), limit)]
    click.echo(orjson.dumps(records) if as_json else render_history(records))
