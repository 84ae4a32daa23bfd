"""The user's own Python function as a target."""

import inspect
import sys
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import orjson

from ...schemas.base import Json
from ...schemas.case import Case
from ...schemas.errors import CallFailed, FieldError
from ...schemas.reply import Reply
from ...schemas.traces import as_json
from ...schemas.validation import at
from ..providers.trouble import provider_trouble
from ..templates import Value, fill
from ..toolbox import Toolbox
from ..tools.declared import Tool
from ..tools.decorator import marked
from ..user_code import Reference
from ..user_modules import loading
from ..user_threads import LONGEST_BLOCK_S, describe, run_function
from .application import Application
from .live import Dialogue

_BY_NAME = ("case", "messages", "message", "session")


class Function(Application):
    """Parameters called case, messages, message or session get those. The first of any other name gets the input."""

    kind = "python"
    python: Reference
    input: Value = "{{ input }}"
    recordings: str | None = None
    """The file that answers for functions under `@tool`."""
    _function: Callable[..., Any]
    _wanted: dict[str, str]
    _files: set[str]

    @property
    def label(self) -> str:
        return self.python

    @cached_property
    def known_tools(self) -> dict[str, Tool]:
        marks = (
            mark
            for (module, _), mark in marked.items()
            if getattr(sys.modules.get(module), "__file__", None) in self._files
        )
        return {mark.name: Tool.of(mark) for mark in marks}

    def connect(self, toolbox: Toolbox) -> object:
        self.replay_from(self.recordings, toolbox)
        with at("python"), loading:
            self._function, code = toolbox.code.function(self.python)
            self._wanted = _wanted(self._function)
            self._files = {str(toolbox.code.file(name)) for name in code}
            _ = self.known_tools  # before another run's file of the same name takes this one's place
        return [code, toolbox.code.hashes.get(self.recordings or "")]

    def compose(self, case: Case, fields: Json) -> Json:
        def value(source: str) -> Any:
            if source == "case":
                return case.fields
            return fill(self.input, fields) if source == "input" else fields[source]

        return {"arguments": {name: value(source) for name, source in self._wanted.items()}}

    async def send(self, request: Json, encoded: bytes, dialogue: Dialogue) -> Reply:
        function = partial(self._function, **orjson.loads(encoded)["arguments"])  # its own copy to change
        session = dialogue.tools.attempt()
        try:
            with session.entered():
                returned = await run_function(function, patience_s=min(LONGEST_BLOCK_S, self.timeout_s / 8))
        except Exception as error:
            if not session.fault and (trouble := provider_trouble(self.label, error, self.mask)):
                raise trouble from None
            reply = self.crashed(describe(error))
        else:
            reply = self.read(self._plain(returned))
        if session.fault:
            raise CallFailed(session.fault)
        dialogue.tools.keep(session)
        # An agent with marked tools that called none has a trace too: it shows that nothing was done.
        watched = session.trace or self.known_tools
        if watched and not any("tool_calls" in message for message in reply.messages or ()):
            said = reply.messages or [{"role": "assistant", "content": reply.text}]
            reply.messages = [*said[:-1], *map(dict, session.trace), said[-1]]
        return reply

    def _plain(self, returned: Any) -> Any:
        if hasattr(returned, "new_messages") and hasattr(returned, "output"):  # Pydantic AI's result
            returned = {
                "output": returned.output,
                "messages": returned.new_messages(),
                "usage": vars(returned.usage),
                "model": returned.response.model_name,
            }
        try:
            return as_json(returned)
        except ValueError as error:
            problem = f"{self.label} returned what JSON cannot hold ({error}); return text, data or a trace"
            raise CallFailed(self.mask(problem)) from None


def _wanted(function: Callable[..., Any]) -> dict[str, str]:
    """What each parameter gets."""
    wanted: dict[str, str] = {}
    for index, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        required = parameter.default is parameter.empty
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD, parameter.POSITIONAL_ONLY):
            if index == 0:
                raise FieldError((), "its first parameter must have a name, as in `def reply(input)`")
        elif name in _BY_NAME:
            wanted[name] = name
        elif "input" not in wanted.values() and (required or index == 0):
            wanted[name] = "input"
        elif required:
            fix = f"give it a default, or call it one of {', '.join(_BY_NAME)}"
            raise FieldError((), f"there is nothing to pass for its parameter '{name}'; {fix}")
    return wanted
