"""The lines of a run file: a header, a line for each case, and a checksum.

Users keep these files. A change to any model in them needs a new VERSION, and a step that upgrades the old.
"""

import hashlib
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import orjson
from pydantic import Field

from ...schemas.base import Json, Model
from ...schemas.case import Case
from ...schemas.errors import InputError
from ...schemas.run import RunSpec
from ...schemas.trial import Trial
from ...schemas.usage import Spend
from ...schemas.work import Profile

FORMAT, VERSION = "evalfleet-run", 1
LONGEST_LINE = 2**28
_BOM = b"\xef\xbb\xbf"
_LAST_TIME = 2**35  # later ones have no date


class Header(Model):
    format: str
    version: int
    id: str = Field(pattern=r"^[0-9]{8}-[0-9]{6}-[0-9a-f]{6}$")
    started_at: float = Field(ge=0, le=_LAST_TIME)
    finished_at: float | None = Field(default=None, ge=0, le=_LAST_TIME)
    stop_reason: str | None = None
    spec: RunSpec
    spend: list[Spend] = Field(default_factory=list)


class SavedCase(Model):
    case: Case
    profile: Profile
    trials: list[Trial] = Field(default_factory=list)
    """Empty if the run never got to it."""


def write_lines(file: BinaryIO, records: Iterable[Json]) -> None:
    checksum = hashlib.sha256()
    for record in records:
        if len(line := orjson.dumps(record)) >= LONGEST_LINE:
            raise InputError(
                f"a case and its trials are over {LONGEST_LINE >> 20} MB, too large for a run file"
            )
        checksum.update(line)
        file.write(line + b"\n")
    file.write(_last_line(checksum.hexdigest()) + b"\n")


def read_lines(file: BinaryIO) -> Iterator[bytes]:
    """From the start, without the checksum. Raises InputError at the end unless that holds."""
    file.seek(0)
    # Editors and Git may add a byte-order mark, blank lines and carriage returns.
    lines = filter(None, (line.strip() for line in iter(lambda: file.readline(LONGEST_LINE), b"")))
    held = next(lines, b"").removeprefix(_BOM)
    _check_format(held)
    checksum = hashlib.sha256()
    for line in lines:
        checksum.update(held)
        yield held
        held = line
    if held != _last_line(checksum.hexdigest()):
        raise InputError("is cut short or was changed; copy or save it again")


def _last_line(checksum: str) -> bytes:
    return orjson.dumps({"sha256": checksum})


def _check_format(line: bytes) -> None:
    try:
        header = orjson.loads(line)
    except orjson.JSONDecodeError:
        header = None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise InputError("is not a run file, or is damaged or still zipped; `evalfleet save` writes one")
    if (version := header.get("version")) != VERSION:
        raise InputError(f"has version {version!r:.20}, and this release reads {VERSION}; upgrade evalfleet")
