"""Wording that several scorers' reasons share."""

from typing import Any

from ...schemas.base import as_text


def quoted(value: Any, width: int = 80) -> str:
    text = as_text(value)
    shown = text if len(text) <= width else text[: width - 1] + "…"
    return f'"{shown}"' if isinstance(value, str) else shown


def listed(values: list[str], most: int = 5) -> str:
    more = f" and {len(values) - most} more" if len(values) > most else ""
    return ", ".join(map(quoted, values[:most])) + more


def in_brief(problems: list[str], most: int = 5) -> str:
    more = [f"and {len(problems) - most} more"] if len(problems) > most else []
    return "; ".join(problems[:most] + more)
