"""Checks that search the answer with a regular expression."""

import asyncio
import re
import unicodedata
from abc import abstractmethod
from decimal import Decimal
from functools import lru_cache
from typing import Any

from pydantic import AliasChoices, Field

from ...schemas.base import as_text
from ...schemas.case import Case
from ...schemas.errors import FieldError
from ...schemas.trial import Score
from ..scorer import Scorer, Subject
from ..templates import Text, Value
from .values import quoted, required

_QUICK_S = 0.01


@lru_cache(maxsize=1024)
def _compiled(pattern: str, ignore_case: bool = False) -> Any:
    import regex  # unlike `re`, it can give up

    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except regex.error as error:
        raise FieldError(("pattern",), f"is not a valid regular expression: {error}") from None


def _pattern(template: str, case: Case, ignore_case: bool = False) -> Any:
    """A field that is the whole template is a pattern; one set inside a pattern is plain text."""
    return _compiled(as_text(required(template, case, "pattern", re.escape)), ignore_case)


class PatternCheck(Scorer):
    waits = False
    timeout_s: float = Field(default=1, gt=0, le=60)
    """A search that takes longer is an error."""

    @abstractmethod
    def search(self, text: str, expected: Any, timeout_s: float) -> Score: ...

    async def score(self, subject: Subject) -> Score:
        text, expected = subject.output.text, self.expectation(subject.case)
        try:
            try:
                score = self.search(text, expected, min(_QUICK_S, self.timeout_s))
            except TimeoutError:  # a slow search must not hold up the other cases
                score = await asyncio.to_thread(self.search, text, expected, self.timeout_s)
        except TimeoutError:
            return Score(status="error", reason=f"the pattern took over {self.timeout_s:g} s; simplify it")
        return self.oriented(score)


class Regex(PatternCheck):
    """The pattern is found somewhere in the answer."""

    kind = "regex"
    pattern: Text = Field(validation_alias=AliasChoices("pattern", "value"))
    ignore_case: bool = False

    def expectation(self, case: Case) -> Any:
        return _pattern(self.pattern, case, self.ignore_case)

    def search(self, text: str, expected: Any, timeout_s: float) -> Score:
        if match := expected.search(text, timeout=timeout_s, concurrent=True):
            return Score.of(True, f"matches at {quoted(match[0])}")
        return Score.of(False, f"nothing matches {quoted(expected.pattern)}")


# Anything that looks like one number, so that "1,5" is refused and not read as 5.
_NUMBER_LIKE = re.compile(
    r"(?:(?<![0-9A-Za-z)])-[$€£¥]?)?(?:[0-9]+|(?<![\w.])\.[0-9]+)(?:[.,/][0-9]+)*(?:[eE][-+]?[0-9]{1,3}\b)?"
)
_NUMBER = re.compile(r"-?([0-9]*|[1-9][0-9]{0,2}(,[0-9]{3})+)(\.[0-9]+)?([eE][-+]?[0-9]+)?")


def _number_texts(text: str) -> list[str]:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("⁄", "/")
    return _NUMBER_LIKE.findall(text)


def _parsed(text: str) -> Decimal | None:
    top, slash, bottom = re.sub("[$€£¥]", "", text).partition("/")
    if not _NUMBER.fullmatch(top) or (slash and not (bottom.isdigit() and bottom.strip("0"))):
        return None
    number = Decimal(top.replace(",", ""))
    return number / Decimal(bottom) if slash else number


def only_number(text: str) -> Decimal | None:
    found = _number_texts(text)
    return _parsed(found[0]) if len(found) == 1 else None


class Number(PatternCheck):
    """The answer's last number, or the one in the pattern's last match, is the value."""

    kind = "number"
    value: Value = "{{ expected }}"
    pattern: Text | None = None
    """Its first group, if it has one, holds the number."""
    tolerance: Decimal = Field(default=Decimal(0), ge=0)
    relative_tolerance: Decimal = Field(default=Decimal(0), ge=0)
    """As a share of the value. The larger tolerance counts."""

    def expectation(self, case: Case) -> tuple[Decimal, Any]:
        text = as_text(required(self.value, case))
        if (number := only_number(text)) is None:
            raise FieldError(("value",), f"{quoted(text)} is not one number; write it like 1234.5 or 1,234.5")
        return number, self.pattern and _pattern(self.pattern, case)

    def search(self, text: str, expected: tuple[Decimal, Any], timeout_s: float) -> Score:
        wanted, pattern = expected
        found = pattern.findall(text, timeout=timeout_s, concurrent=True) if pattern else _number_texts(text)
        if not found:
            return Score.of(False, f"expected {wanted}, found no {'match' if pattern else 'number'}")
        extracted = next(filter(None, found[-1]), "") if isinstance(found[-1], tuple) else found[-1]
        detail = {"extracted": extracted, "expected": str(wanted)}
        if (got := only_number(extracted)) is None:
            return Score.of(
                False, f"expected {wanted}, got {quoted(extracted)}, not one number", detail=detail
            )
        close = abs(got - wanted) <= max(self.tolerance, self.relative_tolerance * abs(wanted))
        return Score.of(close, f"expected {wanted}, got {got}", detail=detail)
