from pathlib import Path

import click

from . import _options


@click.command()
@click.option(
    "--textfile",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.prom",
    help="Replace this file, for node_exporter's textfile collector.",
)
@click.option(
    "--push",
    "gateway",
    metavar="URL",
    envvar="EVALFLEET_PUSHGATEWAY_URL",
    show_envvar=True,
    help="Replace the job's metrics on this Pushgateway.",
)
@click.option(
    "--job", default="evalfleet", show_default=True, help="The Pushgateway job: one for each store."
)
@click.option("--forget", metavar="SUITE", help="Drop the gauges of a retired suite, and do nothing else.")
@_options.redis(help="Also this fleet's workers, queue and limits.")
def metrics(
    textfile: Path | None, gateway: str | None, job: str, forget: str | None, redis_url: str | None
) -> None:
    """Print what /metrics would show, or publish it after a one-off run."""
    from prometheus_client import generate_latest

    from ..monitoring import publishing
    from ..monitoring.scrape import scrape
    from ..monitoring.suites import forget_suite
    from ..store.store import Store, default_home

    if forget is not None:
        forget_suite(Store().db, forget)
        return
    if textfile or gateway:
        publishing.require_runs(Store())
    registry = scrape(default_home(), redis_url)
    if textfile:
        publishing.write_textfile(registry, textfile)
    if gateway:
        publishing.push(registry, gateway, job)
    if not (textfile or gateway):
        click.echo(generate_latest(registry), nl=False)
