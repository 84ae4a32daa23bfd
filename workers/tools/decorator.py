"""`@tool`, for the tools of the user's own agent. Production imports it, so it needs only the standard library."""

import copy
import functools
import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, TypeVar, cast, overload

from . import context

F = TypeVar("F", bound=Callable[..., Any])
PLUMBING = ("self", "cls", "ctx")
DONE = {"ok": True}
"""What a tool that writes answers, unless it is given a result."""
_LOST = (
    "the tool {} was called from a thread that belongs to no trial, and was not run; "
    "use a ThreadPoolExecutor, or start the thread through contextvars.copy_context().run"
)


@dataclass(frozen=True)
class Marked:
    """A function under `@tool`."""

    name: str
    function: Callable[..., Any]
    writes: bool
    result: Any
    ignore: Collection[str]

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    def arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """By name, however they were passed."""
        named: dict[str, Any] = {}
        for name, value in self.signature.bind(*args, **kwargs).arguments.items():
            is_rest = self.signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
            named |= value if is_rest else {name: value}
        return {name: value for name, value in named.items() if name not in self.ignore}

    def stand_in(self, arguments: dict[str, Any]) -> Any:
        return self.result(**arguments) if callable(self.result) else copy.deepcopy(self.result)


marked: dict[tuple[str, str], Marked] = {}
"""By module and name."""


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    *, name: str | None = None, writes: bool = False, result: Any = DONE, ignore: Collection[str] = ()
) -> Callable[[F], F]: ...
def tool(
    function: Any = None,
    /,
    *,
    name: str | None = None,
    writes: bool = False,
    result: Any = DONE,
    ignore: Collection[str] = (),
) -> Any:
    """Let evalfleet trace, record and replay a function's calls. Outside evalfleet it just runs.

    With `writes`, evalfleet never runs it: it answers with `result`, a value or a function of the arguments.
    Parameters in `ignore` are left out of traces and recordings, as are `self`, `cls` and `ctx`.
    """
    ignored = (*PLUMBING, *([ignore] if isinstance(ignore, str) else ignore))

    def decorate(function: F) -> F:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"@tool cannot record the generator {function.__name__}; return a list")
        mark = Marked(name or function.__name__, function, writes, result, ignored)
        marked[function.__module__, mark.name] = mark
        return cast(F, _wrapper(mark))

    return decorate(function) if function else decorate


def mark_of(function: Callable[..., Any]) -> Marked | None:
    return getattr(function, "_evalfleet_tool", None)


def _wrapper(mark: Marked) -> Callable[..., Any]:
    function = mark.function

    def call(*args: Any, **kwargs: Any) -> Any:
        if not context.in_charge():
            return function(*args, **kwargs)
        with _use(mark, args, kwargs) as use:
            if use.live:
                use.result = function(*args, **kwargs)
        return use.result

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        if not context.in_charge():
            return await function(*args, **kwargs)
        with _use(mark, args, kwargs) as use:
            if use.live:
                use.result = await function(*args, **kwargs)
        return use.result

    wrapper: Any = functools.wraps(function)(call_async if inspect.iscoroutinefunction(function) else call)
    wrapper._evalfleet_tool = mark
    return wrapper


def _use(mark: Marked, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    from .session import Session
    from .signatures import rebuilt

    try:
        session = context.current.get() or Session()
    except LookupError:
        # The agent may swallow the exception, and any of these may be the trial whose trace now has a hole.
        for suspect in list(context.open_sessions):
            suspect.fault = _LOST.format(mark.name)
        raise RuntimeError(_LOST.format(mark.name)) from None
    arguments = mark.arguments(args, kwargs)
    stand_in = functools.partial(mark.stand_in, arguments) if mark.writes else None
    return session.use(mark.name, arguments, stand_in, functools.partial(rebuilt, mark.function))
