"""A configuration's values with the places they came from, and what could not be carried over."""

import glob
from collections.abc import Collection, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from json import JSONDecodeError
from pathlib import Path
from typing import Any, NamedTuple

from ...schemas.base import Json
from ...schemas.errors import InputError, Location, choices
from ..datasets.files import read_text
from ..datasets.json_file import Refused, parse_json
from ..datasets.typed_numbers import TypedNumber
from ..datasets.yaml_file import YamlDocument, read_yaml

FILE = "file://"
DATA_ENDINGS = (".json", ".yaml", ".yml")


class Loss(NamedTuple):
    place: str
    problem: str

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}"


@dataclass(frozen=True)
class Node:
    value: Any
    file: Path
    location: Location = ()
    document: YamlDocument | None = None
    line: int | None = None

    def __getitem__(self, key: str) -> "Node":
        return replace(self, value=self.mapping().get(key), location=(*self.location, key))

    def mapping(self) -> Json:
        if not isinstance(self.value, dict | None):
            raise InputError("should be a mapping of keys to values")
        return self.value or {}

    def entries(self) -> dict[str, "Node"]:
        return {key: self[key] for key in self.mapping()}

    def items(self) -> list["Node"]:
        """One value stands for a list of one."""
        if not isinstance(self.value, list):
            return [] if self.value is None else [self]
        return [replace(self, value=item, location=(*self.location, n)) for n, item in enumerate(self.value)]

    def text(self) -> str:
        if not isinstance(self.value, str):
            raise InputError(f"{self.location[-1] if self.location else 'it'} should be text")
        return self.value

    def number(self, default: float | None = None) -> float | None:
        if self.value is not None and type(self.value) not in (int, float):
            raise InputError(f"{self.location[-1]} should be a number")
        return default if self.value is None else self.value

    @property
    def is_file(self) -> bool:
        return isinstance(self.value, str) and self.value.startswith(FILE)

    def loss(self, problem: str) -> Loss:
        line = self.document.line_of(self.location) if self.document else self.line
        where = f"{self.file}:{line}" if line else str(self.file)
        return Loss(f"{where}: {'.'.join(map(str, self.location))}" if self.location else where, problem)

    def strays(self, carried: Collection[str], lacking: Collection[str] = ()) -> Iterator[Loss]:
        """`lacking` are keys that promptfoo knows and evalfleet has nothing for."""
        for key, node in self.entries().items():
            if key in lacking:
                yield node.loss("evalfleet has no counterpart of this key")
            elif key not in carried:
                yield node.loss(f"unknown key; {choices(key, [*carried, *lacking])}")


@contextmanager
def noting(losses: list[Loss], node: Node) -> Generator[None]:
    """One part that cannot be carried over must not hide the others."""
    try:
        yield
    except InputError as error:
        losses.append(node.loss(str(error)))


@dataclass
class Findings:
    blocking: list[Loss] = field(default_factory=list[Loss])
    """Losses that bear on every test."""
    keys: list[Loss] = field(default_factory=list[Loss])
    """Pasted keys that were left out, which change no verdict."""
    notes: list[str] = field(default_factory=list[str])
    secrets: set[str] = field(default_factory=set[str])


def matching(folder: Path, reference: str) -> list[Path]:
    name = reference.removeprefix(FILE)
    if glob.escape(name) == name or (folder / name).is_file():
        return [folder / name]
    if found := sorted(glob.glob(name, root_dir=folder, recursive=True)):  # noqa: PTH207 (it may be absolute)
        return [folder / one for one in found]
    raise InputError(f"no file matches {name}")


def read_data(path: Path) -> Node:
    if path.suffix.lower() not in DATA_ENDINGS:
        raise InputError(f"{path}: is not YAML or JSON, and no code is run; save what it yields as YAML")
    if path.suffix.lower() != ".json":
        document = read_yaml(path)
        return Node(as_in_javascript(document.data), path, document=document)
    try:
        return Node(as_in_javascript(parse_json(read_text(path))), path)
    except (JSONDecodeError, Refused) as error:
        raise InputError(f"{path}: is not valid JSON ({error})") from None


def followed(node: Node, folder: Path) -> Node:
    """The content of the YAML or JSON file that the node names, or else the node."""
    return read_data(folder / node.value.removeprefix(FILE)) if node.is_file else node


def as_in_javascript(value: Any) -> Any:
    """There, 1.10 is 1.1 and 2.0 is 2."""
    if isinstance(value, dict):
        return {key: as_in_javascript(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_in_javascript(item) for item in value]
    if isinstance(value, TypedNumber | float):
        number = float(value)
        return int(number) if number.is_integer() and abs(number) < 2**53 else number
    return value


def unused(name: str, taken: Collection[str]) -> str:
    candidates = (name if n == 1 else f"{name}_{n}" for n in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)
