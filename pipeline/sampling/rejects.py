"""Rows that cannot be used: counted, and named by place and never by text."""

from pathlib import Path

from ...schemas.sample_report import Unusable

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


def describe(entry: Unusable, most_places: int = 3) -> str:
    more = f" and {entry.count - most_places:,} more" if entry.count > most_places else ""
    return f"{entry.reason} ({entry.count:,}): {', '.join(entry.places[:most_places])}{more}"
