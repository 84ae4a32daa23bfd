"""JSON and JSON Lines.

jiter makes the values, since orjson hides duplicate keys and the text of numbers. It cannot tell where
in a longer text a value ends, so for a list's items the standard decoder finds that first.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from jiter import LosslessFloat, from_json

from .files import LineError, open_text
from .limits import MAX_DEPTH, MAX_ROW_SIZE, TOO_DEEP, TOO_LARGE
from .typed_numbers import read_decimal, with_floats

_CHUNK = 2**18
_LONGEST_TOKEN = 16  # an error this near the buffer's end may be only a word or an escape cut in two
_VISIBLE = re.compile(r"[^ \t\r\n]")
_UNSETTLED = frozenset((dict, list, int, LosslessFloat))
_SYNTAX = json.JSONDecoder(parse_int=str)
_SYNTAX_FIX = "use double quotes, escape line breaks, and remove comments, code fences and trailing commas"


class Refused(Exception):
    """Valid JSON that we do not take."""


def parse_json(text: str) -> Any:
    """JSON inside a cell. Raises JSONDecodeError or Refused."""
    try:
        _SYNTAX.decode(text)
    except RecursionError:
        raise Refused(TOO_DEEP) from None
    return with_floats(_value(text))


def json_rows(path: Path, encoding: str) -> Iterator[tuple[int, Any]]:
    """The items of a list, or objects that follow each other. Both come under either ending.

    A LineError stands in for a row whose syntax is right but which we do not take.
    """
    may_be_wrapper = path.suffix.lower() == ".json"
    with open_text(path, encoding) as stream:
        line = 1
        while (text := stream.readline(_CHUNK)).startswith("{") and not may_be_wrapper:
            try:
                row = _value(text)
            except Refused:  # the scanner reads an object of several lines, or says what is wrong
                break
            yield line, row
            line += text.endswith("\n")
        scanner = _Scanner(stream, text, line)
        if scanner.peek() == "[":
            yield from _array(scanner)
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

    def __init__(self, stream: TextIO, text: str, line: int) -> None:
        self.line = line
        self._stream = stream
        self._text = text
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
                _, end = _SYNTAX.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut_off = error.msg.startswith("Unterminated") or error.pos + _LONGEST_TOKEN > len(self._text)
                if not (cut_off and self._read_more()):
                    raise self._syntax_error(error) from None
            except RecursionError:
                raise LineError(self.line, TOO_DEEP) from None
            else:
                return self._take(end)

    def _take(self, end: int) -> Any:
        line, text = self.line, self._text[self._at : end]
        self._move(end)
        try:
            return _value(text)
        except Refused as error:
            return LineError(line, str(error))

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


def _value(text: str) -> Any:
    if len(data := text.encode()) > MAX_ROW_SIZE:
        raise Refused(TOO_LARGE)
    try:
        value = from_json(data, catch_duplicate_keys=True, float_mode="lossless-float", cache_mode="keys")
    except ValueError as error:
        raise Refused(_cause(str(error))) from None
    return _settled(value, 1) if type(value) in _UNSETTLED else value


def _cause(message: str) -> str:
    """jiter's complaint about a text whose syntax is right."""
    if key := re.match(r'Detected duplicate key "(.*)"', message):
        return f"the key {key[1]!r} appears twice; remove one"
    if "recursion" in message:
        return TOO_DEEP
    if "number" in message:
        return "a number has too many digits; put it in quotes"
    return "text holds half of a surrogate pair, such as \\ud83d; complete or remove it"


def _settled(value: Any, depth: int) -> Any:
    """A row's own fields keep `1.10` as typed. Deeper down, as in a tool's arguments, it is a number."""
    kind = type(value)
    if kind is int:
        return value if -(2**63) <= value < 2**63 else str(value)
    if kind is LosslessFloat:
        if (text := str(value)) == "NaN":  # how pandas and Python write a missing value
            return None
        return read_decimal(text) if depth <= 2 else with_floats(read_decimal(text))
    if depth > MAX_DEPTH:
        raise Refused(TOO_DEEP)
    for key, item in value.items() if kind is dict else enumerate(value):
        if type(item) in _UNSETTLED:
            value[key] = _settled(item, depth + 1)
    return value
