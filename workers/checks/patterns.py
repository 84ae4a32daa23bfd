"""Checks that search the answer with a regular expression."""

import asyncio
import re
from abc import abstractmethod
from decimal import Decimal
from functools import lru_cache
from typing import Any

from pydantic import AliasChoices, Field

from ...schemas.base import as_text
from ...schemas.case import Case
from ...schemas.errors import FieldError
from ...schemas.trial import Output, Score
from ..scorer import Check, Subject
from ..templates import Text, is_template
from ..toolbox import Toolbox
from .numerals import last_number_text, only_number
from .reasons import quoted
from .values import Wanted, required

_QUICK_S = 0.01
_ANY_CASE = Case.model_construct(id="")


@lru_cache(maxsize=1024)
def _compiled(pattern: str, ignore_case: bool = False) -> Any:
    import regex  # unlike `re`, it can give up

    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except regex.error as error:
        fix = "put a backslash before a symbol that is only text"
        raise FieldError(("pattern",), f"is not a valid regular expression ({error}); {fix}") from None


def _pattern(template: str, case: Case, ignore_case: bool = False) -> Any:
    """A field that is the whole template is a pattern; one set inside a pattern is plain text."""
    pattern = required(template, case, "pattern", re.escape)
    if isinstance(pattern, list | dict):  # as text, a character class that nearly anything matches
        raise FieldError(("pattern",), "is a list or an object for this case; write one pattern, as in a|b")
    return _compiled(as_text(pattern), ignore_case)


class PatternCheck(Check):
    timeout_s: float = Field(default=1, gt=0, le=60)
    """A search that takes longer is an error."""

    @abstractmethod
    def search(self, text: str, expected: Any, timeout_s: float) -> Score: ...

    def check(self, output: Output, expected: Any) -> Score:
        try:
            return self.search(output.text, expected, self.timeout_s)
        except TimeoutError:
            return Score(status="error", reason=f"the pattern took over {self.timeout_s:g} s; simplify it")

    async def score(self, subject: Subject) -> Score:
        """A slow search starts again in a thread, so that it does not hold up the other cases."""
        output, expected = subject.output, self.expectation(subject.case)
        try:
            score = self.search(output.text, expected, min(_QUICK_S, self.timeout_s))
        except TimeoutError:
            score = await asyncio.to_thread(self.check, output, expected)
        return self.oriented(score)


class Regex(PatternCheck):
    """The pattern is found somewhere in the answer."""

    kind = "regex"
    pattern: Text = Field(validation_alias=AliasChoices("pattern", "value"))
    ignore_case: bool = False

    def set_up(self, toolbox: Toolbox) -> None:
        if not is_template(self.pattern):  # a mistake here is the suite's, not its first case's
            self.expectation(_ANY_CASE)

    def expectation(self, case: Case) -> Any:
        return _pattern(self.pattern, case, self.ignore_case)

    def search(self, text: str, expected: Any, timeout_s: float) -> Score:
        if match := expected.search(text, timeout=timeout_s, concurrent=True):
            return Score.of(True, f"matches at {quoted(match[0])}")
        return Score.of(False, f"nothing matches {quoted(expected.pattern)}")


class Number(PatternCheck):
    """The answer's last number, or the one in the pattern's last match, is the value."""

    kind = "number"
    value: Wanted = "{{ expected }}"
    pattern: Text | None = None
    """Its first group, if it has one, holds the number."""
    tolerance: Decimal = Field(default=Decimal(0), ge=0)
    relative_tolerance: Decimal = Field(default=Decimal(0), ge=0)
    """As a share of the value. The larger tolerance counts."""

    def set_up(self, toolbox: Toolbox) -> None:
        if not is_template(self.value):
            self._wanted(_ANY_CASE)
        if self.pattern and not is_template(self.pattern):
            _compiled(self.pattern)

    def expectation(self, case: Case) -> tuple[Decimal, Any]:
        return self._wanted(case), self.pattern and _pattern(self.pattern, case)

    def _wanted(self, case: Case) -> Decimal:
        text = as_text(required(self.value, case))
        if (number := only_number(text)) is None:
            raise FieldError(("value",), f"{quoted(text)} is not one number; write it like 1234.5 or 1,234.5")
        return number

    def search(self, text: str, expected: tuple[Decimal, Any], timeout_s: float) -> Score:
        wanted, pattern = expected
        extracted = _last_match(pattern, text, timeout_s) if pattern else last_number_text(text)
        if extracted is None:
            return Score.of(False, f"expected {wanted}, found no {'match' if pattern else 'number'}")
        detail = {"extracted": extracted, "expected": str(wanted)}
        if (got := only_number(extracted)) is None:
            return Score.of(
                False, f"expected {wanted}, got {quoted(extracted)}, not one number", detail=detail
            )
        close = got == wanted or abs(got - wanted) <= max(
            self.tolerance, self.relative_tolerance * abs(wanted)
        )
        return Score.of(close, f"expected {wanted}, got {got}", detail=detail)


def _last_match(pattern: Any, text: str, timeout_s: float) -> str | None:
    found = pattern.findall(text, timeout=timeout_s, concurrent=True)
    if found and isinstance(found[-1], tuple):
        return next(filter(None, found[-1]), "")
    return found[-1] if found else None
