"""One trial's use of tools: what runs, what is replayed, and the trace of both."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NoReturn

from ...schemas.base import Json, as_text
from ...schemas.errors import CallFailed
from ...schemas.messages import tool_call, tool_result
from ...schemas.recording import Recording
from ...schemas.traces import as_json
from ..checks.json_values import json_key
from ..masking import Mask
from ..providers.trouble import provider_trouble
from . import context
from .recordings import Recordings


class ToolFailed(Exception):
    """A tool's failure that was written down beforehand."""


@dataclass
class Use:
    live: bool = False
    """The real tool is to run, and its result is to be put here."""
    result: Any = None


class Session:
    def __init__(
        self, case: str = "", recordings: Recordings | None = None, mask: Mask | None = None
    ) -> None:
        self.trace: list[Json] = []
        self.fault: str | None = None
        """Why the trial cannot be trusted, whatever the agent made of the exception."""
        self._case, self._recordings, self.mask = case, recordings, mask or Mask()
        self._made: dict[tuple[str, str], int] = {}
        """How often each call was made."""
        self._calls = 0
        self._lock = threading.Lock()

    def attempt(self) -> "Session":
        """A copy that goes on from here. Its calls count only once it is given to `keep`."""
        attempt = Session(self._case, self._recordings, self.mask)
        attempt.keep(self)
        return attempt

    def keep(self, attempt: "Session") -> None:
        self._made, self._calls = attempt._made.copy(), attempt._calls

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Functions under `@tool` report here."""
        context.follow_into_thread_pools()
        context.open_sessions.add(self)
        token = context.current.set(self)
        try:
            yield
        finally:
            context.current.reset(token)
            context.open_sessions.discard(self)

    @contextmanager
    def use(
        self,
        name: str,
        arguments: Json,
        stand_in: Callable[[], Any] | None = None,
        rebuild: Callable[[Any], Any] = lambda result: result,
    ) -> Iterator[Use]:
        """One call. A tool with a `stand_in` never runs."""
        arguments = self._plain(arguments, f"the arguments of {name}", "list the parameter in `ignore`")
        with self._lock:
            key = name, json_key(arguments)
            number = self._made[key] = self._made.get(key, 0) + 1
            self._calls += 1
            call_id = f"call_{self._calls}"
            answer = tool_result(call_id, "the call never returned", failed=True)
            calls = [tool_call(call_id, name, arguments)]
            self.trace += [{"role": "assistant", "content": None, "tool_calls": calls}, answer]
        call = {"case": self._case, "tool": name, "arguments": arguments, "call": number}
        use = Use()
        # What a tool does inside is its own affair: replay could not repeat it.
        token = context.current.set(None)
        try:
            use = Use(result=stand_in()) if stand_in else self._replayed(call, rebuild)
            yield use
            result = self._plain(use.result, f"the result of {name}", "return data, a dataclass or a model")
        except Exception as error:
            answer["content"] = self.mask(str(error) or type(error).__name__)
            if use.live and not isinstance(error, CallFailed) and not provider_trouble(name, error):
                raised = f"{type(error).__module__}:{type(error).__qualname__}"
                self._record(Recording(**call, error=self.mask(str(error)), raised=raised))
            raise
        finally:
            context.current.reset(token)
        answer["content"] = as_text(result)
        del answer["is_error"]
        if use.live and self._recordings:
            self._record(Recording(**call, result=result))

    def _replayed(self, call: Json, rebuild: Callable[[Any], Any]) -> Use:
        if self._recordings is None:
            return Use(live=True)
        try:
            found = self._recordings.find(**call)
        except CallFailed as error:
            self._refuse(str(error))
        if found is None and self._recordings.recording:
            return Use(live=True)
        shown = f"{call['tool']}({as_text(call['arguments']):.300})"
        if found is None:
            which = f"call {call['call']} of " if call["call"] > 1 else ""
            self._refuse(
                f"{self._recordings.path.name} has no recording of {which}{shown}; run `evalfleet record`"
            )
        if found.error is not None:
            raise _recorded_exception(found.error, found.raised)
        try:
            return Use(result=rebuild(found.result))
        except ValueError:
            self._refuse(
                f"the recording of {shown} is not of the type that it returns; see `evalfleet stale`"
            )

    def _record(self, recording: Recording) -> None:
        if self._recordings:
            self._recordings.add(recording)

    def _plain(self, value: Any, what: str, fix: str) -> Any:
        try:
            return self.mask(as_json(value))
        except ValueError:
            if self._recordings:
                self._refuse(f"{what} cannot be written as JSON; {fix}")
            return self.mask(as_json(value, fallback=lambda unknown: f"<{type(unknown).__name__}>"))

    def _refuse(self, problem: str) -> NoReturn:
        self.fault = self.fault or problem
        raise CallFailed(problem)


def _recorded_exception(message: str, raised: str | None) -> Exception:
    """Of the original class, so that the agent's handlers see it. A file cannot make us import anything."""
    module, _, name = (raised or "").partition(":")
    kind = getattr(sys.modules.get(module), name, None)
    if not (isinstance(kind, type) and issubclass(kind, Exception)):
        return ToolFailed(message)
    # Classes take all sorts of arguments, and some reword their message.
    replayed: Any = type(kind.__name__, (kind,), {"__str__": lambda _: message, "__module__": module})
    with suppress(Exception):
        return replayed(message)
    return replayed.__new__(replayed, message)
