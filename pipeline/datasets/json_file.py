"""JSON and JSON Lines.

The standard decoder is used since it shows duplicate keys, the text of numbers and positions.
orjson and ijson each lose some of these.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from ...schemas.base import Json
from .files import LineError, open_text
from .limits import MAX_DEPTH, MAX_ROW_SIZE, TOO_DEEP, TOO_LARGE
from .typed_numbers import TypedNumber, read_decimal, read_integer

_CHUNK = 2**18
_LONGEST_TOKEN = 16  # an error this near the buffer's end may be only a word or an escape cut in two
_VISIBLE = re.compile(r"[^ \t\r\n]")
_SYNTAX_FIX = "use double quotes, escape line breaks, and remove comments, code fences and trailing commas"


class Refused(Exception):
    """Valid JSON that we do not take."""


def parse_json(text: str) -> Any:
    """JSON inside a cell. Raises JSONDecodeError or Refused."""
    try:
        return _settle(_DECODER.decode(text), 1)
    except RecursionError:
        raise Refused(TOO_DEEP) from None


def json_rows(path: Path, encoding: str) -> Iterator[tuple[int, Any]]:
    """The items of an array, or values that follow each other. Both come under either ending."""
    with open_text(path, encoding) as stream:
        scanner = _Scanner(stream)
        if scanner.peek() == "[":
            yield from _array(scanner)
            return
        may_be_wrapper = path.suffix.lower() == ".json"
        while scanner.peek():
            line, row = scanner.line, scanner.value()
            if may_be_wrapper and not scanner.peek():
                raise LineError(line, "the file is not a list; put the rows in [ ] at the top level")
            may_be_wrapper = False
            yield line, row


def _array(scanner: "_Scanner") -> Iterator[tuple[int, Any]]:
    scanner.skip()
    while scanner.peek() != "]":
        yield scanner.line, scanner.value()
        following = scanner.peek()
        if following == ",":
            scanner.skip()
        elif following != "]":
            raise LineError(scanner.line, "a ',' or the closing ']' is missing; add it")
    scanner.skip()
    if scanner.peek():
        raise LineError(scanner.line, "text follows the closing ']'; write one list, or one object a line")


class _Scanner:
    """Decodes one value at a time from a window that slides over the file."""

    def __init__(self, stream: TextIO) -> None:
        self.line = 1
        self._stream = stream
        self._text = ""
        self._at = 0

    def peek(self) -> str:
        """Moves to the next visible character and returns it; "" at the end."""
        while not (found := _VISIBLE.search(self._text, self._at)):
            self._move(len(self._text))
            if not self._read_more():
                return ""
        self._move(found.start())
        return found[0]

    def skip(self) -> None:
        self._at += 1

    def value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
                if type(value) is dict:
                    _settle_fields(value)
            except json.JSONDecodeError as error:
                cut_off = error.msg.startswith("Unterminated") or error.pos + _LONGEST_TOKEN > len(self._text)
                if not (cut_off and self._read_more()):
                    raise self._syntax_error(error) from None
            except RecursionError:
                raise LineError(self.line, TOO_DEEP) from None
            except Refused as error:
                raise LineError(self.line, str(error)) from None
            else:
                self._move(end)
                return value

    def _move(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        pending = len(self._text) - self._at
        if pending > MAX_ROW_SIZE:
            raise LineError(self.line, TOO_LARGE)
        # Doubling keeps the repeated decoding of a large row linear.
        more = self._stream.read(max(_CHUNK, pending))
        if more:
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _syntax_error(self, error: json.JSONDecodeError) -> LineError:
        line = self.line + self._text.count("\n", self._at, error.pos)
        found = self._text[error.pos : error.pos + 20].partition("\n")[0]
        where = repr(found) if error.pos < len(self._text) else "the end of the file"
        if line != self.line:
            where += f" on line {line}"
        return LineError(
            self.line, f"not valid JSON: {error.msg.removesuffix(' at')} at {where}; {_SYNTAX_FIX}"
        )


def _settle_fields(row: Json) -> None:
    """A row's own fields keep `1.10` as typed. Deeper down, as in a tool's arguments, it is a number."""
    for value in row.values():
        if type(value) is list or type(value) is dict:
            _settle(value, 2)


def _settle(value: Any, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise Refused(TOO_DEEP)
    for key, item in value.items() if type(value) is dict else enumerate(value):
        kind = type(item)
        if kind is TypedNumber:
            value[key] = float(item)
        elif kind is list or kind is dict:
            _settle(item, depth + 1)
    return value


def _unique_keys(pairs: list[tuple[str, Any]]) -> Json:
    value = dict(pairs)
    if len(value) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise Refused(f"the key {key!r} appears twice; remove one")
    return value


def _constant(word: str) -> str | None:
    # NaN is how pandas and Python write a missing value.
    return None if word == "NaN" else word


_DECODER = json.JSONDecoder(
    object_pairs_hook=_unique_keys, parse_int=read_integer, parse_float=read_decimal, parse_constant=_constant
)
