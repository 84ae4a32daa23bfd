"""Where in a text something private is."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import regex

_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_NARROW |= dict.fromkeys(map(ord, "\u3000\u00a0\u2009\u202f"), ord(" "))
_NARROW |= dict.fromkeys(map(ord, "‐‑‒–−"), ord("-"))
_LONG_VOWEL_AS_DASH = re.compile(r"(?<=\d)[ーｰ―](?=\d)")


class Span(NamedTuple):
    kind: str
    start: int
    end: int


def narrow(text: str) -> str:
    """Full-width forms, odd spaces and dashes as ASCII. Unlike NFKC, it keeps every position."""
    return text if text.isascii() else _LONG_VOWEL_AS_DASH.sub("-", text.translate(_NARROW))


def matches(kind: str, pattern: "re.Pattern[str] | regex.Pattern[str]", text: str) -> Iterator[Span]:
    """The last group of each match, or all of it."""
    return (Span(kind, *match.span(match.lastindex or 0)) for match in pattern.finditer(text))


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order. Those that overlap become one, of the kind that starts first, is longest or came first."""
    result: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if result and span.start < result[-1].end:
            result[-1] = result[-1]._replace(end=max(span.end, result[-1].end))
        else:
            result.append(span)
    return result


def replaced(text: str, spans: list[Span], replacement: Callable[[str, str], str]) -> str:
    """`spans` are merged, and `replacement` gets the kind and text of each."""
    pieces: list[str] = []
    done = 0
    for kind, start, end in spans:
        pieces += text[done:start], replacement(kind, text[start:end])
        done = end
    return "".join(pieces) + text[done:]
