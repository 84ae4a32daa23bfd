"""How a service that was called is named outside the store."""

from ...schemas.models import APIS


def public_name(service: str) -> str:
    """An application goes by its URL or command line, which may hold a secret."""
    return service if service.partition(":")[0] in APIS else "application"
