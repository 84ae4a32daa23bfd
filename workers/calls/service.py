"""Anything that is called through the cache and the limiter."""

from abc import ABC, abstractmethod

from ...schemas.base import Json
from ...schemas.models import CallSettings
from ...schemas.reply import Reply, Tokens


class Service(ABC):
    def __init__(self, name: str, identity: str | None, quota: str, settings: CallSettings) -> None:
        """`identity` is what, besides the request, decides the reply. Without one nothing is reused."""
        self.name = name
        self.identity = identity
        self.quota = quota
        self.settings = settings
        self.limits = settings.limits()

    @abstractmethod
    async def send(self, body: Json, encoded: bytes) -> Reply:
        """Make one attempt. Raises CallFailed or RunStopped."""

    def charge(self, body: Json, tokens: Tokens) -> dict[str, float]:
        """What a call counts for against each kind of limit, by the provider's own accounting."""
        return {"requests": 1}

    @property
    def is_warm(self) -> bool:
        return True

    async def warm_up(self) -> None:  # noqa: B027
        """Do the slow set-up of a service that is not warm, which must not count as a call's latency."""
