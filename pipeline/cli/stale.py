import sys
from pathlib import Path

import click

from . import EXIT_CODES, _options


@click.command()
@_options.suite
@click.option("--live", is_flag=True, help="Also run each recorded call for real, and compare its result.")
@_options.as_json
def stale(suite: Path, live: bool, as_json: bool) -> None:
    """Report recordings that no longer match their tools.

    Exits with 1 if any is stale, and otherwise with 3 if any could not be checked.
    """
    import asyncio

    import orjson

    from ..reports.wording import one_line
    from ..scheduler.recording import review_recordings
    from ._driving import stdout_reserved

    with stdout_reserved():
        counts, findings = asyncio.run(review_recordings(suite, live=live))
    if as_json:
        click.echo(orjson.dumps({**counts, "findings": findings}))
    else:
        for finding in findings:
            click.echo(one_line("{file}:{line}: {status} for {target}: {tool}: {reason}".format_map(finding)))
        click.echo(", ".join(f"{count:,} {status}" for status, count in counts.items()) + ".")
    if findings:
        sys.exit(EXIT_CODES["failed" if counts["stale"] else "incomplete"])
