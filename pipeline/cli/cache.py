import click

from . import _options


@click.command()
@click.argument("action", type=click.Choice(["show", "clear"]), default="show")
@_options.redis(help="Also the cache that this fleet shares.")
@_options.as_json
def cache(action: str, redis_url: str | None, as_json: bool) -> None:
    """Show or clear the cache of replies."""
    import orjson

    from ..store import cache_upkeep
    from ..store.store import default_home

    home = default_home()
    if action == "clear":
        cache_upkeep.prune_disk(home, None)
        if redis_url:
            cache_upkeep.prune_shared(redis_url, None)
    sizes = {"disk": cache_upkeep.disk_size(home)}
    if redis_url:
        sizes["redis"] = cache_upkeep.shared_size(redis_url)
    if as_json:
        click.echo(orjson.dumps(sizes))
        return
    for place, size in sizes.items():
        where = home / "cache" if place == "disk" else "Redis"
        click.echo(f"{size['entries']:,} replies, {size['bytes'] / 2**20:,.1f} MB, in {where}")
