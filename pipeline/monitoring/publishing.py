"""Metrics of runs that end before Prometheus could scrape them."""

from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from prometheus_client import CollectorRegistry, push_to_gateway, write_to_textfile
from prometheus_client.exposition import basic_auth_handler

from ...schemas.errors import InputError, RunStopped
from ..store.store import Store


def require_runs(store: Store) -> None:
    """Publishing from the wrong folder would replace real figures, and their alerts, with nothing."""
    if not store.db.execute("SELECT 1 FROM runs UNION ALL SELECT 1 FROM run_counts LIMIT 1").fetchone():
        raise InputError(f"{store.home} holds no runs to publish; set EVALFLEET_HOME as it was for the run")


def write_textfile(registry: CollectorRegistry, path: Path) -> None:
    if path.suffix != ".prom":
        raise InputError(f"the textfile collector reads only files named *.prom; rename {path}")
    if not path.parent.is_dir():
        raise InputError(f"there is no folder {path.parent} to write {path.name} in")
    write_to_textfile(str(path), registry)


def push(registry: CollectorRegistry, url: str, job: str) -> None:
    """A user and password in the URL are sent as basic authentication, and never shown."""
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError
        if "@" in parts.path or parts.query or parts.fragment:
            raise ValueError
    except ValueError:
        form = "http[s]://[USER:PASSWORD@]HOST[:PORT], with the password URL-encoded"
        raise InputError(f"--push should be written {form}") from None
    if not job:
        raise InputError("--job needs a name")
    address = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    login = (unquote(parts.username), unquote(parts.password or "")) if parts.username else (None, None)

    def handler(url: str, method: str, timeout: float | None, headers: Any, data: bytes) -> Any:
        return basic_auth_handler(url, method, timeout, headers, data, *login)

    try:
        push_to_gateway(address, job, registry, handler=handler)
    except (OSError, HTTPException) as error:
        raise RunStopped(f"the Pushgateway at {address} did not take the metrics: {error}") from None
