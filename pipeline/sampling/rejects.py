"""Rows that cannot be used: counted, and named by place and never by text."""

from pathlib import Path

from ...schemas.sampling import Unusable

_PLACES_NAMED = 20


class Rejects:
    def __init__(self) -> None:
        self._by_reason: dict[str, Unusable] = {}

    def add(self, path: Path, line: int, reason: str) -> None:
        if reason not in self._by_reason:
            self._by_reason[reason] = Unusable(reason=reason)
        entry = self._by_reason[reason]
        entry.count += 1
        if len(entry.places) < _PLACES_NAMED:
            entry.places.append(f"{path}:{line}")

    def listed(self) -> list[Unusable]:
        return sorted(self._by_reason.values(), key=lambda entry: -entry.count)


def describe(entry: Unusable) -> str:
    more = entry.count - len(entry.places)
    return f"{entry.reason} ({entry.count:,}): {', '.join(entry.places)}" + (
        f" and {more:,} more" if more else ""
    )
