"""Checks on the answer as text."""

import unicodedata
from typing import Any, Literal

from pydantic import Field

from ...schemas.base import as_text
from ...schemas.case import Case
from ...schemas.trial import Output, Score
from ..scorer import Check
from ..templates import fields_used
from .json_values import NotJson, parse_json, same_json
from .reasons import listed, quoted
from .values import Wanted, required, required_texts


class Alternatives(list[str]):
    """Answers of which any is right."""


class TextCheck(Check):
    value: Wanted = "{{ expected }}"
    ignore_case: bool = False
    ignore_width: bool = False
    """Take full-width and half-width forms, such as ＡＢＣ and ABC, as the same."""

    def normal(self, text: str) -> str:
        # é is é whether it is stored as one code point or two.
        text = unicodedata.normalize("NFKC" if self.ignore_width else "NFC", text)
        return (text.casefold() if self.ignore_case else text).replace("\r\n", "\n")

    def alternatives(self, case: Case) -> Alternatives | None:
        if case.fields.get("expected_any") is True and fields_used(self.value) == {"expected"}:
            return Alternatives(required_texts(self.value, case))
        return None

    def split(self, items: list[str], text: str) -> tuple[list[str], list[str]]:
        """The items that the text holds, and those that it lacks."""
        text, held, lacking = self.normal(text), [], []
        for item in dict.fromkeys(items):
            (held if self.normal(item) in text else lacking).append(item)
        return held, lacking


class Equals(TextCheck):
    """The answer is the value. A list or an object is compared as JSON."""

    kind = "equals"
    trim: bool = True
    """Ignore white space at both ends."""

    def expectation(self, case: Case) -> Any:
        return self.alternatives(case) or required(self.value, case)

    def check(self, output: Output, expected: Any) -> Score:
        if self._equal(output.text, expected):
            return Score.of(True, f"equals {quoted(expected)}")
        return Score.of(False, f"expected {quoted(expected)}, got {quoted(output.text)}")

    def _equal(self, text: str, expected: Any) -> bool:
        if isinstance(expected, Alternatives):
            return any(self._equal(text, answer) for answer in expected)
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
        return self.alternatives(case) or required_texts(self.value, case)

    def check(self, output: Output, expected: list[str]) -> Score:
        found, missing = self.split(expected, output.text)
        match = self.match or ("any" if self.negate or isinstance(expected, Alternatives) else "all")
        if found and (match == "any" or not missing):
            return Score.of(True, f"contains {listed(found)}")
        return Score.of(False, f"lacks {listed(missing)}")


class StartsWith(TextCheck):
    """The answer begins with the value, or with any item of a list."""

    kind = "starts_with"
    trim: bool = True
    """Ignore white space before the answer."""

    def expectation(self, case: Case) -> list[str]:
        return required_texts(self.value, case)

    def check(self, output: Output, expected: list[str]) -> Score:
        text = self.normal(output.text.lstrip() if self.trim else output.text)
        if found := [item for item in expected if text.startswith(self.normal(item))]:
            return Score.of(True, f"starts with {quoted(found[0])}")
        return Score.of(False, f"expected it to start with {listed(expected)}, got {quoted(output.text)}")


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
