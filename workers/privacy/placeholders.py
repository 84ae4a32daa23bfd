"""One case's placeholders: the same value gets the same one wherever it appears."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from .spans import Span, narrow

_NUMBERS = ("phone", "card", "bank_account", "national_id")
_NO_GAPS = str.maketrans("", "", " _.-")
_PHONE_DIGITS = 9  # the last ones are the same with and without a country code
_PLACEHOLDER = re.compile(r"<[A-Z_]+_\d+>")
_HANDLE = re.compile(r"(?<![^\W\d_])([^\W\d_]++)[_.-](?=([^\W\d_]+))")  # as in mia_li_36
_GLUED = re.compile(r"[A-Za-z\d]")
_MOST_REPEATED = 500
_LONGEST_REPEATED = 200


class Placeholders:
    def __init__(self, found: Iterable[tuple[str, str]], texts: Iterable[str]) -> None:
        """`found` holds each kind and value. Placeholders already in `texts` are not given out again."""
        kinds = {narrow(value): kind for kind, value in found}
        names = {value for value, kind in kinds.items() if kind == "name" and len(value) < _LONGEST_REPEATED}
        self._taken = {placeholder for text in texts for placeholder in _PLACEHOLDER.findall(text)}
        self._given: dict[tuple[str, str], str] = {}
        self._counts: Counter[str] = Counter()
        self._owners: defaultdict[str, set[str]] = defaultdict(set)
        for name in sorted(names):
            if " " in name:
                kinds.setdefault(name.lower(), "name")
            for part in _parts(name, names):
                self._owners[part.casefold()].add(identity("name", name))
                if not part.islower() and len(part.strip(".")) > (2 if part.isascii() else 1):
                    kinds.setdefault(part, "name")
        self._name_words = {word for name in names for word in name.casefold().split()}
        telling = [
            (value, kind)
            for value, kind in kinds.items()
            if (1 if kind == "name" else 5) < len(value) < _LONGEST_REPEATED
        ]
        self._repeated = telling[:_MOST_REPEATED]

    def repeats(self, text: str) -> Iterator[Span]:
        """What was found in one place is private in the others too, where nothing may give it away."""
        text = narrow(text)
        for value, kind in self._repeated:
            end = 0
            while (start := text.find(value, end)) >= 0:
                end = start + len(value)
                if not _GLUED.search(text[max(0, start - 1) : start] + text[end : end + 1]):
                    yield Span(kind, start, end)
        for match in _HANDLE.finditer(text) if self._name_words else ():
            if {match[1].casefold(), match[2].casefold()} <= self._name_words:
                yield Span("name", match.start(), match.end(2))

    def of(self, kind: str, value: str) -> str:
        known_as = identity(kind, narrow(value))
        if kind == "name" and len(owners := self._owners.get(known_as, ())) == 1:
            [known_as] = owners
        while (kind, known_as) not in self._given:
            self._counts[kind] += 1
            if (placeholder := f"<{kind.upper()}_{self._counts[kind]}>") not in self._taken:
                self._given[kind, known_as] = placeholder
        return self._given[kind, known_as]


def identity(kind: str, value: str) -> str:
    if kind in _NUMBERS:
        compact = re.sub(r"\W", "", value).upper()
        return compact[-_PHONE_DIGITS:] if kind == "phone" else compact
    if kind == "name":
        return value.casefold().translate(_NO_GAPS)
    return value if kind == "secret" else value.casefold()


def _parts(name: str, names: set[str]) -> Iterable[str]:
    """Japanese has no spaces, so 山田 is a part of 山田太郎 if it was also found alone."""
    if " " in name:
        return name.split()
    ends = {piece for at in range(1, len(name)) for piece in (name[:at], name[at:])}
    return () if name.isascii() else sorted(ends & names)
