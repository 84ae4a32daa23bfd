import click

from . import _options


@click.command()
@_options.redis(help="Also show this fleet's workers, queue and limits.")
@_options.as_json
def status(redis_url: str | None, as_json: bool) -> None:
    """Show what is running, and what it waits for."""
    import orjson

    from ..reports.status import status_lines, status_record
    from ..store.store import Store

    fleet = None
    if redis_url:
        from ..scheduler.fleet_state import read_fleet

        fleet = read_fleet(redis_url)
    record = status_record(Store(), fleet)
    click.echo(orjson.dumps(record) if as_json else "\n".join(status_lines(record)))
