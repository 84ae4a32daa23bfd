"""A program as a target: JSON on standard input, the answer on standard output."""

import asyncio
import os
import shlex
import shutil
import signal
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import orjson
from pydantic import PositiveInt

from ...schemas.base import Json
from ...schemas.case import Case
from ...schemas.errors import CallFailed, FieldError, InputError, RunStopped
from ...schemas.reply import Reply
from ...schemas.traces import is_trace
from ...schemas.validation import at
from ..checks.json_values import json_or_text
from ..providers.failures import Unavailable
from ..templates import fill
from ..toolbox import Toolbox
from .application import LARGEST_REPLY_BYTES
from .external import External
from .live import Dialogue

_SHELL_WORDS = {"|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1"}
_STDERR_KEPT = 64 * 2**10


class Command(External):
    kind = "command"
    command: str | list[str]
    """Started for each call in the suite's folder, with no shell."""
    concurrency: PositiveInt | None = 16
    _folder: Path

    @cached_property
    def words(self) -> list[str]:
        try:
            words = shlex.split(self.command) if isinstance(self.command, str) else self.command
        except ValueError as error:
            raise FieldError(("command",), f"cannot be split into words: {error}") from None
        if not words or any("{{" in word or word in _SHELL_WORDS for word in words):
            problem = "should be a program and its arguments, with no shell syntax or template; the case goes in `body`"
            raise FieldError(("command",), problem)
        return words

    @property
    def label(self) -> str:
        return shlex.join(self.words)

    def connect(self, toolbox: Toolbox) -> object:
        permissions, code = toolbox.permissions, toolbox.code
        permissions.check_command(self.words)
        self._folder = next(iter(permissions.code_folders), Path.cwd())
        toolbox.needs.append(self._check_program)
        own = (
            word
            for word in self.words
            if word in code.expected or (permissions.trusted and self._is_own(word))
        )
        if (script := next(own, None)) is None:
            return [self.pick]
        with at("command"):
            found = code.file(script)
        self._folder = next(
            (f for f in permissions.code_folders if (f / script).resolve() == found), self._folder
        )
        return [self.pick, code.hashes[script]]

    def _is_own(self, word: str) -> bool:
        """An interpreter differs between machines, but the script that it runs must not."""
        path = self._folder / word
        with suppress(OSError):  # a word may be too long to be a name
            return (
                not Path(word).is_absolute()
                and path.is_file()
                and path.resolve().is_relative_to(self._folder.resolve())
            )
        return False

    def _check_program(self) -> None:
        program = self.words[0]
        if not shutil.which(self._folder / program if "/" in program else program):
            raise InputError(
                f"{self.label}: there is no program {program} to run; check its path and its permissions"
            )

    def compose(self, case: Case, fields: Json) -> Json:
        return {"body": fill(self.body, fields)}

    async def send(self, request: Json, encoded: bytes, dialogue: Dialogue) -> Reply:
        try:
            process = await asyncio.create_subprocess_exec(
                *self.words,
                cwd=self._folder,
                env={name: value for name, value in os.environ.items() if not name.startswith("EVALFLEET_")},
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                start_new_session=True,
            )
        except OSError as error:
            raise RunStopped(f"{self.label} cannot be started: {error.strerror}") from None
        out, err = await _communicate(process, orjson.dumps(request["body"]) + b"\n")
        if len(out) > LARGEST_REPLY_BYTES:
            raise CallFailed(f"{self.label} printed over {LARGEST_REPLY_BYTES >> 20} MB")
        if process.returncode:
            said = " ".join(self.mask(err.decode(errors="replace")).split())[-400:]
            if process.returncode == os.EX_TEMPFAIL:
                raise Unavailable(f"{self.label} reports passing trouble: {said}")
            return self.crashed(f"{self.label} ended with status {process.returncode}: {said}")
        text = out.decode("utf-8-sig", errors="replace").rstrip("\r\n")
        if _logs_before_trace(text):
            raise CallFailed(f"{self.label} printed more than its JSON; log to standard error")
        return self.read_text(text)


def _logs_before_trace(text: str) -> bool:
    before, _, last = text.rpartition("\n")
    return bool(before.strip()) and is_trace(json_or_text(last))


async def _communicate(process: Process, request: bytes) -> tuple[bytes, bytes]:
    """However this ends, nothing that the program started is left running."""

    def kill() -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)

    async def read(stream: asyncio.StreamReader, *, tail: bool) -> bytes:
        kept = bytearray()
        while chunk := await stream.read(2**16):
            kept += chunk
            if tail:
                del kept[:-_STDERR_KEPT]
            elif len(kept) > LARGEST_REPLY_BYTES:
                kill()
        return bytes(kept)

    assert process.stdin and process.stdout and process.stderr
    reading = asyncio.gather(read(process.stdout, tail=False), read(process.stderr, tail=True))
    try:
        with suppress(OSError, RuntimeError):  # it may have ended without reading
            process.stdin.write(request)
            process.stdin.close()
        await process.wait()
        kill()
        return await reading
    except asyncio.CancelledError:
        kill()
        reading.cancel()
        await asyncio.gather(reading, process.wait(), return_exceptions=True)
        raise
