"""The way to Redis, and the names of all that evalfleet keeps there."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import redis
import redis.asyncio
from pydantic import ValidationError
from redis.connection import parse_url

from ... import schemas, workers
from ...schemas.errors import InputError, RunStopped
from ...schemas.fleet import Presence

PREFIX = "evalfleet:"
WORKERS = f"{PREFIX}workers"
DRIVES = f"{PREFIX}drives"
CELERY_PREFIX = f"{PREFIX}celery:"
CACHE_PREFIX = f"{PREFIX}cache:"
TRANSIT_TTL_S = 3600
TIMEOUTS: dict[str, Any] = {"socket_timeout": 3, "socket_connect_timeout": 3}
TROUBLE = (redis.RedisError, OSError)
P = TypeVar("P", bound=Presence)


def reports_key(run_id: str) -> str:
    return f"{PREFIX}reports:{run_id}"


def purse_key(drive: str) -> str:
    return f"{PREFIX}purse:{drive}"


def limiter_key(quota: str) -> str:
    return f"{PREFIX}limiter:{quota}"


def queue_key(worker: str) -> str:
    return f"{CELERY_PREFIX}{worker}"


def worker_keys(worker: str) -> list[str]:
    """What Celery leaves behind when a worker is gone."""
    return [queue_key(worker), f"{CELERY_PREFIX}_kombu.binding.{worker}"]


class Link:
    """Holds the URL, which may hold a password. As text it shows only the host and port."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            self.options: dict[str, Any] = dict(parse_url(url))
            if parts.scheme not in ("redis", "rediss") or "@" in parts.path + parts.query + parts.fragment:
                raise ValueError
        except ValueError:  # whose text may quote the password
            form = "redis://[USER:PASSWORD@]HOST:PORT/DB, or rediss:// for TLS, with the password URL-encoded"
            raise InputError(f"--redis should be written {form}") from None
        self.url = url
        self.uses_tls = parts.scheme == "rediss"
        self._name = f"Redis at {parts.hostname}:{parts.port or 6379}"

    def __repr__(self) -> str:
        return self._name

    def client(self) -> Any:
        return redis.Redis.from_url(self.url, **TIMEOUTS)

    def async_client(self) -> Any:
        return redis.asyncio.Redis.from_url(self.url, max_connections=1000, **TIMEOUTS)

    @contextmanager
    def using(self) -> Iterator[Any]:
        """A client for a command that does one thing and ends."""
        try:
            with self.client() as client:
                yield client
        except TROUBLE as error:
            raise RunStopped(f"{self} cannot be reached: {error}") from None

    def check(self) -> None:
        """A wrong password or certificate is a mistake. A server that is merely down may come back."""
        try:
            with self.client() as client:
                client.ping()
        except TROUBLE as error:
            refused = isinstance(error, redis.AuthenticationError | redis.ResponseError)
            if refused or "CERTIFICATE" in str(error):
                raise InputError(f"{self} cannot be used: {error}") from None


def seconds(redis_time: tuple[int, int]) -> float:
    return redis_time[0] + redis_time[1] / 1e6


def presences(model: type[P], entries: dict[bytes, bytes]) -> dict[str, P]:
    found: dict[str, P] = {}
    for name, entry in entries.items():
        try:
            found[name.decode()] = model.model_validate_json(entry)
        except ValidationError:
            continue  # written by a version too different even to name
    return found


@cache
def code_version() -> str:
    """Equal only where messages mean the same and the engine gives the same results."""
    source = hashlib.sha256()
    for package in (schemas, workers):
        for path in sorted(Path(package.__path__[0]).rglob("*")):
            if path.suffix in (".py", ".lua"):
                source.update(path.read_bytes())
    return f"{version('evalfleet')}+{source.hexdigest()[:8]}"
