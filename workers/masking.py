"""Keeps this process's secrets out of whatever an application says, since that is stored."""

import os
import re
from collections.abc import Iterable
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus

from ..schemas.base import as_text, storable

T = TypeVar("T")
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|REDIS_URL)$")
# Shorter values are placeholders such as "test", and masking those would garble answers.
_SHORTEST_NAMED, _SHORTEST_GUESSED = 6, 12


class Mask:
    """Replaces the values of `variables`, and of any named like a secret, with `[secret NAME]`."""

    def __init__(self, variables: Iterable[str] = ()) -> None:
        shortest = {name: _SHORTEST_GUESSED for name in os.environ if _SECRET_NAME.search(name)}
        shortest |= dict.fromkeys(variables, _SHORTEST_NAMED)
        marks = {
            spelling: f"[secret {name}]"
            for name, length in shortest.items()
            if len(value := storable(os.environ.get(name, "")).strip()) >= length
            for spelling in (value, quote(value, safe=""), quote_plus(value), as_text([value])[2:-2])
        }
        self._marks = sorted(marks.items(), key=lambda mark: -len(mark[0]))

    def __call__(self, value: T) -> T:
        return self._masked(value)

    def _masked(self, value: Any) -> Any:
        if isinstance(value, str):
            for secret, mark in self._marks:
                value = value.replace(secret, mark)
            return storable(value)
        if isinstance(value, dict):
            return {self._masked(name): self._masked(item) for name, item in value.items()}
        return [self._masked(item) for item in value] if isinstance(value, list) else value
