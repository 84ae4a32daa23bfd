from pathlib import Path

import click

from . import _options


@click.command()
@_options.suite
def steps(suite: Path) -> None:
    """Have the strongest judge write steps for each G-Eval scorer that lacks them.

    They are saved beside the suite, for review. Steps are written again only if their criterion changes.
    """
    import asyncio

    from ..reports.wording import one_line
    from ..scheduler.steps import write_missing_steps
    from ..store.store import Store

    path, written = asyncio.run(write_missing_steps(suite, Store().home))
    for name, lines in written.items():
        click.echo(one_line(name))
        for number, line in enumerate(lines, start=1):
            click.echo(f"  {number}. {one_line(line)}")
    click.echo(f"Saved in {one_line(str(path))}; review them there." if written else "No scorer lacks steps.")
