"""Matching a file's column names and tags to those that the caller uses."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

_SEPARATORS = re.compile(r"[\s_-]+")
_LONGEST_NAME = 200


@lru_cache(maxsize=1024)
def folded(name: str) -> str:
    """The same for `Expected Output`, `expectedOutput` and `expected_output`."""
    return _SEPARATORS.sub("", unicodedata.normalize("NFKC", name)).casefold()


class KnownNames:
    def __init__(self, names: Collection[str]) -> None:
        self._exact = frozenset(names)
        self._by_folded = {folded(name): name for name in reversed(list(names))}

    def __contains__(self, name: str) -> bool:
        return len(name) <= _LONGEST_NAME and folded(name) in self._by_folded

    def count(self, cells: Iterable[str]) -> int:
        return len({folded(cell) for cell in cells if cell in self})

    def resolve(self, names: Sequence[str]) -> list[str]:
        """Each name in its known spelling, unless another column already has that spelling."""
        taken = set(names)
        resolved: list[str] = []
        for name in names:
            known = self._by_folded.get(folded(name), name)
            resolved.append(name if name in self._exact or known in taken else known)
        return resolved


class KnownTags:
    """A case tagged `Critical` must not slip past the gate on `critical`."""

    def __init__(self, tags: Collection[str]) -> None:
        self._exact = frozenset(tags)
        self._by_key = {_tag_key(tag): tag for tag in sorted(tags)}

    def resolve(self, tags: list[str]) -> list[str]:
        return [tag if tag in self._exact else self._by_key.get(_tag_key(tag), tag) for tag in tags]


@lru_cache(maxsize=1024)
def _tag_key(tag: str) -> str:
    """Separators count, since `v1-1` is not `v11`."""
    return unicodedata.normalize("NFKC", tag).casefold().strip().removesuffix(".")
