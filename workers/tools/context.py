"""Which trial a piece of the user's code is working for."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

if TYPE_CHECKING:
    from .session import Session

current: ContextVar["Session | None"] = ContextVar("evalfleet_session")
"""None in code that evalfleet runs for no trial, such as a scorer. Unset in code that it did not start."""
open_sessions: set["Session"] = set()
evaluating = False
"""Whether evalfleet is running the user's code in this process. A command never takes it back."""
_guests: list[None] = []
_guests_lock = threading.Lock()
_strays: WeakSet[threading.Thread] = WeakSet()


def in_charge() -> bool:
    """If not, this is production, or the program that called evalfleet, and tools just run."""
    return evaluating or current.get(False) is not False or threading.current_thread() in _strays


@contextmanager
def as_guest() -> Iterator[None]:
    """Afterwards the program has its tools back, except in threads that an agent may have left running."""
    global evaluating
    with _guests_lock:
        _guests.append(None)
    before = set(threading.enumerate())
    try:
        yield
    finally:
        with _guests_lock:
            if evaluating:
                _strays.update(set(threading.enumerate()) - before)
            _guests.pop()
            evaluating = evaluating and bool(_guests)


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
