import os
from pathlib import Path

import click

from . import _options


@click.command()
@_options.redis(required=True, help="The fleet's Redis.")
@click.option(
    "--processes",
    type=click.IntRange(0),
    default=1,
    show_default=True,
    metavar="N",
    help="Worker processes to keep running; 0 is one for each core.",
)
@_options.concurrency
@click.option(
    "--allow-endpoint",
    "endpoints",
    multiple=True,
    metavar="URL[=VARIABLE]",
    help="Let suites call URL, and send it the secret in VARIABLE.",
)
@click.option(
    "--allow-code",
    "folders",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Let suites run the Python in this copy of their folder.",
)
@click.option(
    "--allow-command", "commands", multiple=True, metavar="LINE", help="Let suites run this command."
)
@click.option(
    "--cache-mb",
    type=click.IntRange(0),
    default=200,
    show_default=True,
    metavar="N",
    help="The size of the cache that workers share in Redis.",
)
@click.option(
    "--health-port",
    type=click.IntRange(1, 65_535),
    metavar="N",
    help="Answer /healthz and /readyz on this port.",
)
@click.option("--health-host", default="127.0.0.1", show_default=True, help="The address of that port.")
def worker(
    redis_url: str,
    processes: int,
    concurrency: int,
    endpoints: tuple[str, ...],
    folders: tuple[Path, ...],
    commands: tuple[str, ...],
    cache_mb: int,
    health_port: int | None,
    health_host: str,
) -> None:
    """Join a fleet. SIGTERM or Ctrl-C finishes the cases in hand, then leaves."""
    from ...workers.fleet.link import Link
    from ...workers.fleet.supervisor import Supervisor
    from ...workers.fleet.worker import WorkerSettings
    from ...workers.permissions import Permissions, endpoint_setting
    from ..store.store import default_home
    from ._logs import log_to_stderr

    log_to_stderr()
    permissions = Permissions(
        code_folders=tuple(folder.absolute() for folder in folders),
        endpoints=frozenset(map(endpoint_setting, endpoints)),
        commands=frozenset(commands),
    )
    settings = WorkerSettings(Link(redis_url), default_home(), permissions, concurrency, cache_mb * 2**20)
    health = (health_host, health_port) if health_port else None
    Supervisor(settings, processes or os.cpu_count() or 1, health).run()
