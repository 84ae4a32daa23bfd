"""Which trial a piece of the user's code is working for."""

from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .session import Session

current: ContextVar["Session | None"] = ContextVar("evalfleet_session")
"""None in code that evalfleet runs for no trial, such as a scorer. Unset in code that it did not start."""
open_sessions: set["Session"] = set()
evaluating = False
"""Whether evalfleet has run any of the user's code in this process. If not, this is production."""


def enter_user_code() -> None:
    global evaluating
    evaluating = True
    current.set(current.get(None))


@cache
def follow_into_thread_pools() -> None:
    """Agents run tools side by side in pools, which do not carry context variables by themselves."""
    from concurrent.futures import ThreadPoolExecutor

    plain_submit = ThreadPoolExecutor.submit

    def submit(self: ThreadPoolExecutor, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            session = current.get()
        except LookupError:
            return plain_submit(self, function, *args, **kwargs)

        def carried() -> Any:
            token = current.set(session)
            try:
                return function(*args, **kwargs)
            finally:
                current.reset(token)

        return plain_submit(self, carried)

    ThreadPoolExecutor.submit = submit  # pyright: ignore[reportAttributeAccessIssue]
