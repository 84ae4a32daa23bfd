import time

import click

from . import _options


@click.command()
@click.option("--days", type=click.FloatRange(0), required=True, metavar="N", help="Keep the last N days.")
@click.option("--dry-run", is_flag=True, help="Only list the runs that would go.")
@_options.redis(help="Also the cache that this fleet shares.")
def prune(days: float, dry_run: bool, redis_url: str | None) -> None:
    """Remove old runs and cached replies. Labels, pinned runs and the runs that later ones need stay."""
    from ..reports.wording import counted
    from ..store import cache_upkeep, retention
    from ..store.store import Store

    store, before = Store(), time.time() - days * 86_400
    runs = list(retention.expired_runs(store, before))
    if dry_run:
        click.echo("\n".join([f"Would remove {counted(len(runs), 'run')}.", *(run.id for run in runs)]))
        return
    retention.remove(store, runs)
    replies = cache_upkeep.prune_disk(store.home, before)
    replies += cache_upkeep.prune_shared(redis_url, before) if redis_url else 0
    click.echo(f"Removed {counted(len(runs), 'run')} and {counted(replies, 'cached reply')}.")
