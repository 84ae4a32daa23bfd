"""Checks on the answer as text."""

import unicodedata
from typing import Any, Literal

from pydantic import Field

from ...schemas.base import as_text
from ...schemas.case import Case
from ...schemas.trial import Output, Score
from ..scorer import Check
from .structure import NotJson, parse_json, same_json
from .values import Wanted, listed, quoted, required, required_texts


class TextCheck(Check):
    value: Wanted = "{{ expected }}"
    ignore_case: bool = False
    ignore_width: bool = False
    """Take full-width and half-width forms, such as ＡＢＣ and ABC, as the same."""

    def normal(self, text: str) -> str:
        # é is é whether it is stored as one code point or two.
        text = unicodedata.normalize("NFKC" if self.ignore_width else "NFC", text)
        return (text.casefold() if self.ignore_case else text).replace("\r\n", "\n")

    def split(self, items: list[str], text: str) -> tuple[list[str], list[str]]:
        """The items that the text holds, and those that it lacks."""
        text = self.normal(text)
        held = {item: self.normal(item) in text for item in items}
        return [item for item in held if held[item]], [item for item in held if not held[item]]


class Equals(TextCheck):
    """The answer is the value. A list or an object is compared as JSON."""

    kind = "equals"
    trim: bool = True
    """Ignore white space at both ends."""

    def expectation(self, case: Case) -> Any:
        return required(self.value, case)

    def check(self, output: Output, expected: Any) -> Score:
        if self._equal(output.text, expected):
            return Score.of(True, f"equals {quoted(expected)}")
        return Score.of(False, f"expected {quoted(expected)}, got {quoted(output.text)}")

    def _equal(self, text: str, expected: Any) -> bool:
        if isinstance(expected, list | dict):
            try:
                return same_json(parse_json(text), expected, typed_decimals=True)
            except NotJson:
                return False
        got, wanted = self.normal(text), self.normal(as_text(expected))
        return got.strip() == wanted.strip() if self.trim else got == wanted


class Contains(TextCheck):
    """The answer holds the value, or all or any of a list."""

    kind = "contains"
    match: Literal["all", "any"] | None = None
    """By default all; with `negate` any, so that each item of a forbidden list is forbidden."""

    def expectation(self, case: Case) -> list[str]:
        return required_texts(self.value, case)

    def check(self, output: Output, expected: list[str]) -> Score:
        found, missing = self.split(expected, output.text)
        any_will_do = self.match == "any" or (self.match is None and self.negate)
        if found and (any_will_do or not missing):
            return Score.of(True, f"contains {listed(found)}")
        return Score.of(False, f"lacks {listed(missing)}")


class Recall(TextCheck):
    """The share of the expected items that the answer mentions."""

    kind = "recall"
    min: float = Field(default=1, gt=0, le=1)

    def expectation(self, case: Case) -> list[str]:
        return list({self.normal(item): item for item in required_texts(self.value, case)}.values())

    def check(self, output: Output, expected: list[str]) -> Score:
        found, missing = self.split(expected, output.text)
        share = len(found) / len(expected)
        lacking = f"; lacks {listed(missing)}" if missing else ""
        return Score.of(share >= self.min, f"has {len(found)} of {len(expected)}{lacking}", share)
