"""YAML for suites and datasets: values as typed, with the line of each.

Values are built from libyaml's events. PyYAML's own composer recurses in C without a limit,
and holds the whole document.
"""

import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import yaml
from yaml.reader import ReaderError

from ...schemas.errors import Location
from .files import LineError, naming, open_text
from .limits import MAX_ALIASED_VALUES, MAX_DEPTH, MAX_ROW_SIZE, TOO_DEEP
from .typed_numbers import TypedNumber, read_decimal, read_integer

__all__ = ["TypedNumber", "YamlDocument", "read_yaml", "yaml_rows"]

_WORDS = {"true": True, "false": False, "": None, "~": None, "null": None, "Null": None, "NULL": None}
_INTEGER = re.compile(r"-?[0-9]+")
_DECIMAL = re.compile(r"[-+]?(?=.*[.eE])((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_PASTED_KEY = re.compile(r"[\w-]+:[\u00a0\u3000]")
_TEXT_TAGS = ("!", "tag:yaml.org,2002:str")
_SYNTAX_FIX = "indent with spaces, and quote text that holds ': ' or starts with a symbol such as {{"


class _Place(NamedTuple):
    line: int
    children: "dict[str | int, _Place]"


class _Node(NamedTuple):
    """A value, and what an alias to it would add to the document."""

    value: Any
    place: _Place
    values: int = 1
    characters: int = 0
    depth: int = 0


@dataclass(frozen=True)
class YamlDocument:
    data: Any
    _root: _Place

    def line_of(self, location: Location) -> int:
        """The line of the deepest key or item that exists on that path."""
        place = self._root
        for step in location:
            if step not in place.children:
                break
            place = place.children[step]
        return place.line


def read_yaml(path: Path) -> YamlDocument:
    """The file's one document. That of an empty file is None."""
    with naming(path), open_text(path, "utf-8", fix="save it as UTF-8") as stream, _parse(stream) as parser:
        first = parser.begin()
        if first is None:
            return YamlDocument(None, _Place(1, {}))
        root = parser.build(first)
        parser.end()
        return YamlDocument(root.value, root.place)


def yaml_rows(path: Path, encoding: str) -> Iterator[tuple[int, Any]]:
    """The items of a top-level list, one at a time."""
    with open_text(path, encoding) as stream, _parse(stream) as parser:
        first = parser.begin()
        if first is None:
            return
        if not isinstance(first, yaml.SequenceStartEvent):
            raise LineError(_line(first), "the file is not a list; start each row with '- ' at the top level")
        for event in parser.until(yaml.SequenceEndEvent):
            item = parser.build(event)
            if item.value is not None:
                yield item.place.line, item.value
        parser.end()


@contextmanager
def _parse(stream: TextIO) -> Generator["_Parser"]:
    try:
        yield _Parser(stream)
    except yaml.MarkedYAMLError as error:
        # An unclosed quote or bracket is noticed far from where it opens.
        unclosed = error.context and "block" not in error.context and "tab " not in str(error.problem)
        mark = error.context_mark if unclosed and error.context_mark else error.problem_mark
        problem = " ".join(filter(None, (error.problem, error.context)))
        # libyaml looks ahead, and may reach its own, higher limit before we see ours.
        message = TOO_DEEP if "nesting depth" in problem else f"not valid YAML: {problem}; {_SYNTAX_FIX}"
        raise LineError(mark.line + 1 if mark else 1, message) from None
    except ReaderError as error:
        stream.seek(0)
        line = stream.read(error.position).encode()[: error.position].count(b"\n") + 1
        raise LineError(line, "holds a control character; remove it, or escape it in double quotes") from None


class _Parser:
    def __init__(self, stream: TextIO) -> None:
        self._next: Any = yaml.CSafeLoader(stream).get_event
        self._anchors: dict[str, _Node] = {}
        self._aliased_values = self._aliased_characters = 0

    def begin(self) -> Any:
        """The first event of the next document that holds anything, or None."""
        for event in self.until(yaml.StreamEndEvent):
            if isinstance(event, yaml.NodeEvent) and getattr(event, "value", None) != "":
                return event
        return None

    def end(self) -> None:
        if event := self.begin():
            raise LineError(_line(event), "a second document starts here; remove the '---' above it")

    def until(self, end: type[yaml.Event]) -> Iterator[Any]:
        while not isinstance(event := self._next(), end):
            yield event

    def build(self, event: Any) -> _Node:
        """A document or a row, each with its own allowance for aliases."""
        self._aliased_values = self._aliased_characters = 0
        return self._node(event, 0)

    def _node(self, event: Any, depth: int) -> _Node:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if event.tag is not None and event.tag not in _TEXT_TAGS:
            raise LineError(
                _line(event), f"the tag '{event.tag}' is not supported; remove it or quote the text"
            )
        if isinstance(event, yaml.ScalarEvent):
            node = _Node(_scalar(event), _Place(_line(event), {}), characters=len(event.value))
        elif depth >= MAX_DEPTH:
            raise LineError(_line(event), TOO_DEEP)
        elif isinstance(event, yaml.SequenceStartEvent):
            items = [self._node(item, depth + 1) for item in self.until(yaml.SequenceEndEvent)]
            places: dict[str | int, _Place] = {index: item.place for index, item in enumerate(items)}
            node = _container([item.value for item in items], _Place(_line(event), places), items)
        else:
            node = self._mapping(event, depth)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _mapping(self, start: Any, depth: int) -> _Node:
        data: dict[str, Any] = {}
        places: dict[str | int, _Place] = {}
        written: dict[str, int] = {}
        members: list[_Node] = []
        for event in self.until(yaml.MappingEndEvent):
            key, line = _key(event), _line(event)
            if key in written:
                raise LineError(line, f"the key '{key}' is already on line {written[key]}; remove one")
            written[key] = line
            member = self._node(self._next(), depth + 1)
            members.append(member._replace(characters=member.characters + len(key)))
            if key == "<<" and not event.style:
                for name, value, place in _merged(member, line):
                    data.setdefault(name, value)
                    places.setdefault(name, place)
            else:
                data[key] = member.value
                places[key] = _Place(line, member.place.children)
        return _container(data, _Place(_line(start), places), members)

    def _alias(self, event: Any, depth: int) -> _Node:
        line = _line(event)
        node = self._anchors.get(event.anchor)
        if node is None:
            raise LineError(
                line, f"'*{event.anchor}' names no finished anchor; define it above or quote the text"
            )
        self._aliased_values += node.values
        self._aliased_characters += node.characters
        if self._aliased_values > MAX_ALIASED_VALUES or self._aliased_characters > MAX_ROW_SIZE:
            limit = f"{MAX_ALIASED_VALUES:,} values or {MAX_ROW_SIZE >> 20} MB"
            raise LineError(line, f"aliases expand to more than {limit}; use fewer")
        if depth + node.depth > MAX_DEPTH:
            raise LineError(line, TOO_DEEP)
        # A copy, so that a caller who changes one use does not change the others.
        return node._replace(value=deepcopy(node.value), place=_Place(line, node.place.children))


def _line(event: Any) -> int:
    return event.start_mark.line + 1


def _scalar(event: Any) -> Any:
    text = event.value
    if event.style or event.tag:
        return text
    if _PASTED_KEY.match(text):
        raise LineError(
            _line(event), "a no-break or wide space follows ':'; type a plain one, or quote the text"
        )
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return read_integer(text)
    return read_decimal(text) if _DECIMAL.fullmatch(text) else text


def _key(event: Any) -> str:
    if isinstance(event, yaml.ScalarEvent):
        return event.value
    if isinstance(event, yaml.MappingStartEvent):
        raise LineError(
            _line(event), 'YAML reads a bare {{ as a mapping; quote the text, as in "{{ input }}"'
        )
    raise LineError(_line(event), "a key is a list or an alias; quote it")


def _container(value: Any, place: _Place, members: list[_Node]) -> _Node:
    return _Node(
        value,
        place,
        values=1 + sum(member.values for member in members),
        characters=sum(member.characters for member in members),
        depth=1 + max((member.depth for member in members), default=0),
    )


def _merged(node: _Node, line: int) -> Iterator[tuple[str, Any, _Place]]:
    """The entries that `<<` brings in, those that win first."""
    sources = [(node.value, node.place)]
    if isinstance(node.value, list):
        sources = zip(node.value, node.place.children.values(), strict=True)
    for source, place in sources:
        if not isinstance(source, dict):
            raise LineError(line, "'<<' merges only mappings; give it one, as in '<<: *defaults'")
        for name, value in source.items():
            yield name, value, place.children[name]
