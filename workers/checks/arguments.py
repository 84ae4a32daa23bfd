"""Compares a call's arguments or result with the expected ones, and says where they differ."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, time
from decimal import Decimal
from typing import Any, Literal

from pydantic import Field

from ...schemas.base import Model
from .dates import take_dates
from .json_values import json_or_text, same_json
from .numerals import only_number
from .reasons import quoted

# No leading zero: "007" is a code, and not the number 7.
_ONLY_A_NUMBER = re.compile(r"[-−]?[$€£¥]?(?!0[0-9])[0-9.][0-9.,]*")
_TIMESTAMP = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]")


class Strictness(Model):
    arguments: Literal["exact", "subset", "ignore"] = "exact"
    """With `subset` a call may have more keys, at any depth. An expected call without arguments takes any."""
    ignore_arguments: list[str] = Field(default_factory=list)
    """Names that are never compared, such as a free-text note."""
    results: Literal["exact", "subset", "contains", "ignore"] = "subset"
    """For expected calls that give a `result`."""
    normalize: list[Literal["case", "space", "dates", "numbers"]] = Field(default_factory=list)

    def arguments_differ(self, expected: Any, got: Any) -> str | None:
        if self.arguments == "ignore":
            return None
        if self.ignore_arguments and isinstance(got, dict):
            expected, got = (
                {name: value for name, value in side.items() if name not in self.ignore_arguments}
                for side in (expected, got)
            )
        return self._difference(expected, got, "", subset=self.arguments == "subset")

    def result_differs(self, expected: Any, got: str | None) -> str | None:
        if self.results == "ignore":
            return None
        if got is None:
            return "the trace holds no result"
        if self.results == "contains" and isinstance(expected, str):
            return None if self._text(expected) in self._text(got) else f"result lacks {quoted(expected)}"
        expected = json_or_text(expected.strip()) if isinstance(expected, str) else expected
        return self._difference(expected, json_or_text(got.strip()), "result", subset=self.results != "exact")

    def _difference(self, expected: Any, got: Any, path: str, *, subset: bool) -> str | None:
        prefix = f"{path}." if path else ""
        if isinstance(expected, dict) and isinstance(got, dict):
            if absent := [key for key in expected if key not in got]:
                return f"{prefix}{absent[0]} is missing"
            if not subset and (extra := [key for key in got if key not in expected]):
                return f"{prefix}{extra[0]} is not expected"
            keys = expected.keys()
        elif isinstance(expected, list) and isinstance(got, list) and len(expected) == len(got):
            keys = range(len(expected))
        elif same_json(got, expected, typed_decimals=True) or (
            self.normalize and same_json(self._normal(expected), self._normal(got))
        ):
            return None
        else:
            return f"{path or 'arguments'} should be {quoted(expected)}, not {quoted(got)}"
        inner = (self._difference(expected[key], got[key], f"{prefix}{key}", subset=subset) for key in keys)
        return next(filter(None, inner), None)

    def _normal(self, value: Any) -> Any:
        if isinstance(value, float) and "numbers" in self.normalize:
            return Decimal(f"{value:.15g}")  # 0.1 + 0.2 is 0.3
        if not isinstance(value, str):
            return value
        plain = unicodedata.normalize("NFKC", value).strip()
        is_number = "numbers" in self.normalize and _ONLY_A_NUMBER.fullmatch(plain)
        if is_number and (number := only_number(plain)) is not None:
            return number
        return ("dates" in self.normalize and _moment(plain)) or self._text(value)

    def _text(self, text: str) -> str:
        if "case" in self.normalize:
            text = unicodedata.normalize("NFKC", text).casefold()
        return " ".join(text.split()) if "space" in self.normalize else text


def _moment(text: str) -> str | None:
    """One spelling for a day or an instant. Midnight with no time zone is the day itself."""
    if _TIMESTAMP.match(text):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text)
            if moment.tzinfo:
                return moment.astimezone(UTC).isoformat()
            return (moment.date() if moment.time() == time() else moment).isoformat()
    days, rest = take_dates(text)
    return str(*days.values()) if len(days) == 1 and not rest.strip() else None
