import sys

import click

from . import _options


@click.command()
@_options.run_name
def export(run_name: str | None) -> None:
    """Print a run's trials, one JSON line each."""
    import orjson

    from ..reports.export import trial_records
    from ..store.store import Store

    store = Store()
    for record in trial_records(store.results(store.find(run_name))):
        sys.stdout.buffer.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))
    sys.stdout.flush()
