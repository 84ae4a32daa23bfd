"""Headings, tables and paragraphs for a terminal."""

from collections.abc import Iterable, Iterator, Sequence
from unicodedata import east_asian_width

import click

from .wording import one_line


def heading(text: str) -> str:
    return click.style(one_line(text), bold=True)


def paragraphs(sections: Iterable[Iterable[str]]) -> str:
    return "\n\n".join(filter(None, map("\n".join, sections)))


def table(rows: Sequence[Sequence[object]], indent: str = "  ") -> Iterator[str]:
    cells = [[one_line(str(cell)) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True))
        yield indent + "  ".join(padded).rstrip()


def _width(text: str) -> int:
    """A Japanese character takes two columns."""
    return len(text) + sum(east_asian_width(character) in "WF" for character in text)
