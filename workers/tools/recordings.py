"""A file of recorded tool calls. Only an index of it is held in memory."""

import codecs
import fcntl
import re
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from ...schemas.base import Json, digest
from ...schemas.case import Case
from ...schemas.errors import CallFailed, InputError
from ...schemas.recording import HEADER, Recording
from ...schemas.validation import validate
from ..checks.json_values import json_key

_HASHED = re.compile(r"(.*)#[0-9a-f]{8}", re.DOTALL)


class _Key(NamedTuple):
    case: str
    tool: str
    arguments: str
    call: int


class _Place(NamedTuple):
    offset: int
    checksum: int
    line: int


class Recordings:
    """Where two lines answer the same call, the later one holds."""

    def __init__(self, path: Path, *, recording: bool = False) -> None:
        self.path = path
        self.recording = recording
        self.added: set[_Key] = set()
        self.shared_ids: set[str] = set()
        """Those that several of the suite's cases have, each in its own dataset."""
        self._refresh = False
        self._places: dict[_Key, _Place] = {}
        self._lock = threading.Lock()
        if path.exists():
            self._index()

    def __iter__(self) -> Iterator[tuple[int, Recording]]:
        """Each with its line's number. Repeated calls come in their order."""
        for _, place in sorted(self._places.items()):
            yield place.line, Recording.model_validate(orjson.loads(self._line(place)))

    def name_of(self, case: Case) -> str:
        """Its id, with a hash of its content if the id is shared."""
        if case.id not in self.shared_ids:
            return case.id
        question = {name: value for name, value in case.fields.items() if name not in ("expected", "tags")}
        return f"{case.id}#{digest(question)[:8]}"

    def find(self, case: str, tool: str, arguments: Json, call: int) -> Recording | None:
        own = _key(case, tool, arguments, call)
        for key in (own, own._replace(call=0), own._replace(case=""), own._replace(case="", call=0)):
            if place := self._places.get(key):
                outdated = self._refresh and key == own and key not in self.added
                return None if outdated else Recording.model_validate(orjson.loads(self._line(place)))
        return None

    def add(self, recording: Recording) -> None:
        """Written at once, so that an interrupted recording keeps what it has."""
        key = _key(recording.case, recording.tool, recording.arguments, recording.call)
        line = orjson.dumps(recording.model_dump(exclude_unset=True), option=orjson.OPT_APPEND_NEWLINE)
        with self._lock:
            if self.recording and key not in self.added:
                with self.path.open("ab") as file:
                    self._places[key] = _Place(file.tell(), hash(line), 0)
                    file.write(line)
                self.added.add(key)

    @contextmanager
    def writing(self, *, refresh: bool) -> Iterator[None]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"{self.path} is being recorded by another process; wait for it") from None
            self._index()
            file.write(b"\n" if self._places else b"\n" + orjson.dumps(HEADER) + b"\n")
            file.flush()
            self._refresh = refresh
            try:
                yield
            finally:
                with self._lock:
                    self.recording = False  # a tool that hung may yet come back
                    self._tidy()

    def _tidy(self) -> None:
        """Sorted, so that the file does not depend on which case finished first."""
        draft = self.path.with_name(f".{self.path.name}.draft")
        with draft.open("wb") as file:
            file.write(orjson.dumps(HEADER) + b"\n")
            for _, place in sorted(self._places.items()):
                file.write(self._line(place).rstrip() + b"\n")
        shutil.copymode(self.path, draft)
        draft.replace(self.path)
        self._index()

    def _line(self, place: _Place) -> bytes:
        with self.path.open("rb") as file:
            file.seek(place.offset)
            line = file.readline()
        if place.checksum not in (hash(line), hash(line.removesuffix(b"\n"))):
            raise CallFailed(f"{self.path.name} changed during the run")
        return line

    def _index(self) -> None:
        self._places, offset, has_header = {}, 0, False
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                start, offset = offset, offset + len(line)
                if not (content := line.removeprefix(codecs.BOM_UTF8).strip()):
                    continue
                try:
                    data = orjson.loads(content)
                    if not has_header or data == HEADER:
                        has_header = _check_header(data)
                        continue
                    entry = validate(Recording, data)
                except orjson.JSONDecodeError as error:
                    problem = f"not valid JSON ({error.msg}); each line holds one object, in UTF-8"
                    raise InputError(f"{self.path}:{number}: {problem}") from None
                except InputError as error:
                    raise InputError(f"{self.path}:{number}: {error}") from None
                key = _key(entry.case, entry.tool, entry.arguments, entry.call)
                self._places[key] = _Place(start, hash(line), number)
                if shared := _HASHED.fullmatch(key.case):
                    self.shared_ids.add(shared[1])


def _check_header(data: Any) -> bool:
    if not isinstance(data, dict) or data.get("format") != HEADER["format"]:
        raise InputError(f"not a file of recordings, whose first line is {orjson.dumps(HEADER).decode()}")
    if data.get("version") != HEADER["version"]:
        raise InputError(
            f"this evalfleet cannot read recordings of version {data.get('version')!r}; upgrade it"
        )
    return True


def _key(case: str | None, tool: str, arguments: Json, call: int | None) -> _Key:
    return _Key(case or "", tool, json_key(arguments), call or 0)
