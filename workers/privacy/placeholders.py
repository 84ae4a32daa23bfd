"""One case's placeholders: the same value gets the same one wherever it appears."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from .spans import Span, narrow

_NUMBERS = ("phone", "card", "bank_account", "national_id")
_PHONE_DIGITS = 9  # the last ones are the same with and without a country code
_PLACEHOLDER = re.compile(r"<[A-Z_]+_\d+>")
_MOST_REPEATED = 500


class Placeholders:
    def __init__(self, found: Iterable[tuple[str, str]], texts: Iterable[str]) -> None:
        """`found` holds each kind and value. Placeholders already in `texts` are not given out again."""
        self._kinds = {narrow(value): kind for kind, value in found}
        self._taken = {placeholder for text in texts for placeholder in _PLACEHOLDER.findall(text)}
        self._given: dict[tuple[str, str], str] = {}
        self._counts: Counter[str] = Counter()
        self._owners: dict[str, set[str]] = {}
        for name in [value for value, kind in self._kinds.items() if kind == "name" and " " in value]:
            self._kinds.setdefault(name.lower(), "name")
            for part in name.split():
                self._owners.setdefault(part.casefold(), set()).add(_identity("name", name))
                if not part.islower() and len(part.strip(".")) > (2 if part.isascii() else 1):
                    self._kinds.setdefault(part, "name")
        unspaced = [
            v for v, kind in self._kinds.items() if kind == "name" and not v.isascii() and " " not in v
        ]
        for name in unspaced:  # 山田 is 山田太郎
            for part in {
                piece for at in range(1, len(name)) for piece in (name[:at], name[at:])
            } & self._kinds.keys():
                self._owners.setdefault(part.casefold(), set()).add(_identity("name", name))
        telling = [
            v for v, kind in self._kinds.items() if len(v) > (1 if kind == "name" else 5) and len(v) < 200
        ]
        values = sorted(telling[:_MOST_REPEATED], key=len, reverse=True)
        self._repeated = re.compile(
            rf"(?<![A-Za-z\d])(?:{'|'.join(map(re.escape, values)) or '(?!)'})(?![A-Za-z\d])"
        )

    def repeats(self, text: str) -> Iterator[Span]:
        """What was found in one place is private in the others too, where nothing may give it away."""
        return (Span(self._kinds[match[0]], *match.span()) for match in self._repeated.finditer(narrow(text)))

    def of(self, kind: str, value: str) -> str:
        identity = _identity(kind, narrow(value))
        if kind == "name" and len(owners := self._owners.get(identity, ())) == 1:
            [identity] = owners
        while (kind, identity) not in self._given:
            self._counts[kind] += 1
            if (placeholder := f"<{kind.upper()}_{self._counts[kind]}>") not in self._taken:
                self._given[kind, identity] = placeholder
        return self._given[kind, identity]


def _identity(kind: str, value: str) -> str:
    if kind in _NUMBERS:
        compact = re.sub(r"\W", "", value).upper()
        return compact[-_PHONE_DIGITS:] if kind == "phone" else compact
    return value if kind == "secret" else value.casefold().replace(" ", "")
