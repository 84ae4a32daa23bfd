"""The user's own application as a target, however it is reached."""

import asyncio
from abc import abstractmethod
from contextlib import nullcontext
from functools import cached_property
from typing import Any

from pydantic import Field, PositiveInt

from ...schemas.base import Json, as_text, digest
from ...schemas.case import Case
from ...schemas.errors import CallFailed, InputError
from ...schemas.messages import is_conversation, text_of, without_keys
from ...schemas.models import CallSettings, Price
from ...schemas.reply import Reply
from ...schemas.traces import read_trace
from ...schemas.trial import Output
from ...schemas.validation import at
from ..calls.caller import Call
from ..calls.service import Service
from ..toolbox import Toolbox
from .live import Dialogue, Live
from .usage import reply_of

LARGEST_REPLY_BYTES = 64 * 2**20
_CLEANUP_S = 5


class Application(Live, CallSettings):
    version: str | int | list[str] | None = None
    """Lets answers be cached: a text to change with the application, or the files that make it up."""
    concurrency: PositiveInt | None = None
    """The most calls in flight in one process."""
    retries: int = Field(default=3, ge=0, le=100)
    """After trouble with a provider or on the way. Never after a timeout or a crash."""
    price: Price | None = None
    """Of the tokens that it reports. By default, the listed price of the model that it names."""
    _identity: str | None = None

    @property
    @abstractmethod
    def label(self) -> str:
        """Its name in errors and usage. Targets with the same one share their rate limit."""

    @abstractmethod
    def connect(self, toolbox: Toolbox) -> object:
        """Raises InputError. Returns all that decides its answers besides the version and the request."""

    @abstractmethod
    def compose(self, case: Case, fields: Json) -> Json:
        """The request, with no secret in it. Raises InputError."""

    @abstractmethod
    async def send(self, request: Json, encoded: bytes, dialogue: Dialogue) -> Reply:
        """One attempt. Raises CallFailed or RunStopped."""

    def set_up(self, toolbox: Toolbox) -> None:
        super().set_up(toolbox)
        version: Any = self.version
        if isinstance(version, list):
            with at("version"):
                for name in version:
                    toolbox.code.file(name)
            version = {name: toolbox.code.hashes[name] for name in version}
        parts = self.connect(toolbox)
        # A turn from the cache would neither record its tools nor count them for the turns after it.
        if version not in (None, "", {}) and not (self.tape and (toolbox.recording or self.conversation)):
            self._identity = digest([self.kind, self.label, version, parts])

    def opening(self, case: Case) -> list[Json]:
        if case.input is None or is_conversation(case.input):
            return case.input or []
        return [{"role": "user", "content": as_text(case.input)}]

    def request(self, case: Case) -> list[Json]:
        opening = super().request(case)
        self.compose(case, self._fields(case, opening, "session"))
        return opening

    async def respond(self, history: list[Json], dialogue: Dialogue) -> Output:
        try:
            request = self.compose(dialogue.case, self._fields(dialogue.case, history, dialogue.id))
        except InputError as error:  # only with what was said since the rehearsal
            raise CallFailed(str(error)) from None
        if self.tape:
            request["case"] = self.tape.name_of(dialogue.case)  # each has recordings of its own
        call = Call(_Asking(self, dialogue), request, "target", dialogue.name, dialogue.repeat)
        async with self._slots:
            output = Output.of(await dialogue.caller.call(call))
        if output.messages and (self.conversation or len(history) > 1):
            output.messages = _without_echo(output.messages, history)
        return output

    def read(self, returned: Any) -> Reply:
        try:
            return reply_of(read_trace(self.mask(returned)), self.price)
        except ValueError as error:
            raise CallFailed(f"{self.label} gave a trace that cannot be read: {error}") from None

    def crashed(self, how: str) -> Reply:
        return Reply(crash=self.mask(how)[:2000], metered=False)

    def _fields(self, case: Case, history: list[Json], session: str) -> Json:
        messages = [without_keys(message, "is_error") for message in history]
        said = text_of(history[-1].get("content")) if history else ""
        talk = {"messages": messages, "message": said, "session": session}
        return case.fields | talk | {"input": messages} if self.conversation else talk | case.fields

    @cached_property
    def _slots(self) -> asyncio.Semaphore | nullcontext[None]:
        return asyncio.Semaphore(self.concurrency) if self.concurrency else nullcontext()

    @cached_property
    def quota(self) -> str:
        return f"{self.kind}#{digest(self.label)[:8]}"

    @cached_property
    def call_settings(self) -> CallSettings:
        """The caller retries what passes its deadline. Ours comes first, as a second go might act twice."""
        timeout_s = self.timeout_s + _CLEANUP_S
        return CallSettings(rpm=self.rpm, share=self.share, retries=self.retries, timeout_s=timeout_s)


class _Asking(Service):
    def __init__(self, target: Application, dialogue: Dialogue) -> None:
        super().__init__(target.label, target._identity, target.quota, target.call_settings)
        self._target, self._dialogue = target, dialogue

    async def send(self, body: Json, encoded: bytes) -> Reply:
        target = self._target
        try:
            async with asyncio.timeout(target.timeout_s):
                return await target.send(body, encoded, self._dialogue)
        except TimeoutError:
            raise CallFailed(f"{self.name}: no whole reply within {target.timeout_s:g} s") from None
        except CallFailed as error:
            if target.retries:
                raise
            raise CallFailed(str(error)) from None  # nor may a later wave try again


def _without_echo(messages: list[Json], history: list[Json]) -> list[Json]:
    """Frameworks return the history that they were given, whose tool calls are not this turn's."""
    asked = sum(message["role"] == "user" for message in history)
    last = text_of(history[-1].get("content"))
    from_user = [index for index, message in enumerate(messages) if message["role"] == "user"]
    echoes = [index for index in from_user if last in messages[index]["content"]]
    echoes = echoes or from_user[asked - 1 : asked]
    return messages[echoes[-1] + 1 :] if echoes else messages
