import sys
from pathlib import Path
from typing import Any

import click

from . import EXIT_CODES, _options


@click.command()
@_options.suite
@_options.selection
@click.option("--refresh", is_flag=True, help="Also run the calls that already have a recording.")
@_options.no_cache
@_options.concurrency
def record(suite: Path, refresh: bool, concurrency: int, **arguments: Any) -> None:
    """Run the targets that name `recordings` on this machine, and record their tools' results.

    Tools that write never run. Nothing is scored.
    """
    import uvloop

    from ..reports.wording import one_line
    from ..scheduler.recording import record_tools
    from ._driving import stdout_reserved, take_options

    with stdout_reserved():
        outcome = uvloop.run(record_tools(suite, take_options(arguments), concurrency, refresh=refresh))
    for path, count in outcome.added.items():
        click.echo(f"{one_line(str(path))}: {count:,} calls recorded.")
    if outcome.unfinished:
        problem = f"{outcome.unfinished:,} trials did not finish; the first: {outcome.first_problem}"
        click.echo(one_line(problem), err=True)
        sys.exit(EXIT_CODES["incomplete"])
