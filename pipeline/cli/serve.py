import click

from . import _options


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, metavar="ADDRESS", help="Where to listen.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, metavar="N",
    help="0 takes any free port.",
)  # fmt: skip
@_options.redis(help="Add this fleet's workers, queue and limits to /metrics.")
def serve(host: str, port: int, redis_url: str | None) -> None:
    """Serve the web pages and /metrics.

    Beyond loopback it needs a token in EVALFLEET_TOKEN. Browsers ask for it once; other clients
    send it as a bearer token.
    """
    import os

    import uvloop

    from ..store.store import default_home
    from ..web.guard import TOKEN_VARIABLE, Guard
    from ..web.server import make_app, serve_until_stopped
    from ._logs import log_to_stderr

    guard = Guard(host, os.environ.get(TOKEN_VARIABLE, ""))
    log_to_stderr()
    uvloop.run(serve_until_stopped(make_app(default_home(), guard, redis_url), host, port))
