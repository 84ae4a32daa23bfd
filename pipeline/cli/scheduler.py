import time
from pathlib import Path

import click

from . import _options


@click.command()
@click.argument("schedules", type=click.Path(path_type=Path))
@_options.redis()
@_options.concurrency
@click.option("--once", is_flag=True, help="Run what is due now, wait for it, and leave.")
@click.option("--list", "only_list", is_flag=True, help="Check the file; show next slots and last reports.")
def scheduler(schedules: Path, redis_url: str | None, concurrency: int, once: bool, only_list: bool) -> None:
    """Run suites by the clock. SIGTERM or Ctrl-C stops the runs in hand; the next start resumes them."""
    from ..schedules.listing import listing
    from ..schedules.schedule_file import read_schedules
    from ..schedules.slots import register
    from ..store.store import Store
    from ._logs import log_to_stderr

    store = Store()
    entries = read_schedules(schedules, store)
    if only_list:
        click.echo("\n".join(listing(store, entries)))
        return

    from ...workers.fleet.link import Link
    from ..scheduler.driver import Placement
    from ..schedules.beat import Beat

    log_to_stderr()
    if redis_url:
        Link(redis_url).check()
    register(store, schedules, entries, time.time())
    Beat(store, entries, Placement(redis_url=redis_url, concurrency=concurrency)).serve(once=once)
