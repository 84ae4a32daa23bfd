"""Walks JSON values."""

from collections.abc import Iterator
from typing import Any


def leaves(value: Any, path: str = "", *, keys: bool = False) -> Iterator[tuple[str, str | int | float]]:
    """Texts and numbers, each with its path, such as `items.0.name`."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if keys and isinstance(key, str):
                yield path, key
            yield from leaves(item, f"{path}.{key}" if path else str(key), keys=keys)
    elif value is not None and not isinstance(value, bool):
        yield path, value
