"""Recognises a provider's trouble in an exception from the user's own code."""

from collections.abc import Callable, Iterator

from ...schemas.errors import CallFailed, RunStopped
from .failures import Unavailable, failure

# By name, as importing these takes seconds. The SDKs come first: they know more than what wraps them.
_ERROR_CLASSES = (
    ("openai", "APIError"),
    ("anthropic", "APIError"),
    ("pydantic_ai", "ModelAPIError"),
    ("google", "APIError"),
)


def provider_trouble(
    name: str, error: BaseException, mask: Callable[[str], str] = str
) -> CallFailed | RunStopped | None:
    """What we would have raised had the call been ours, or None if the fault is the application's."""
    causes = list(_causes(error, set()))
    for package, class_name in _ERROR_CLASSES:
        for cause in causes:
            bases = {(base.__module__.partition(".")[0], base.__name__) for base in type(cause).__mro__}
            if (package, class_name) in bases:
                said = mask(f"{type(cause).__name__}: {getattr(cause, 'body', None) or cause}")
                status = getattr(cause, "status_code", None) or getattr(cause, "code", None)
                if not isinstance(status, int) or status < 400:
                    return Unavailable(f"{name}: its provider failed ({said:.400})")
                headers = getattr(getattr(cause, "response", cause), "headers", None) or {}
                # Not its limits: they count the provider's requests, of which a trial makes several.
                waits = {key: value for key, value in headers.items() if key.startswith("retry-after")}
                return failure(f"{name}: its provider", status, waits, said)
    return None


def _causes(error: BaseException | None, seen: set[int]) -> Iterator[BaseException]:
    if error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
        for cause in (error.__cause__, error.__context__, *members):
            yield from _causes(cause, seen)
