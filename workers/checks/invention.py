"""Values in an answer that its sources do not hold."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal

from pydantic import Field

from ...schemas.base import as_text
from ...schemas.case import Case
from ...schemas.trial import Output, Score
from ..privacy.spans import narrow
from ..scorer import Scorer, Subject
from ..templates import Value, fill
from .dates import Day, take_dates
from .json_values import NotJson, json_or_text, leaves, parse_json
from .numerals import number_texts, only_number
from .reasons import listed
from .retrieval import retrieved
from .trace import calls_in, is_named, said_by

Source = Literal["input", "context", "tool_results"]
_ADDRESS = re.compile(
    r"https?://[!#-&*-;=?-Z_a-z~]*[\w/]|(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)+", re.ASCII
)
_CODE = re.compile(  # a word with a digit after a letter: B-1042 and HAT136, but not 30-day or 5kg
    r"(?=[A-Za-z0-9])(?<![A-Za-z0-9])(?<![A-Za-z0-9][-_])(?=(?:[A-Za-z0-9][-_]?)*?[A-Za-z][-_]?[0-9])"
    r"([A-Za-z0-9]++(?:[-_][A-Za-z0-9]++)*)"
)
_HOLDS_A_VALUE = re.compile(r"[\d¼-¾⅐-⅞@/]")
_WHOLE_DIGITS = re.compile(r"(?=[0-9])(?<![0-9])(?<![0-9][.,])[0-9]++(?![.,][0-9])")
_NOT_MID_WORD = r"(?:(?<![a-z0-9])|(?![a-z0-9]))"
_LIST_MARK = re.compile(r"^[ #*]*[0-9]{1,2}[.)] ", re.MULTILINE)
_SPELLED = re.compile(
    r"\b(?:(one)|(two)|(three)|(four)|(five)|(six)|(seven)|(eight)|(nine)|(ten)|(eleven)|(twelve))\b",
    re.IGNORECASE,
)


class NoInvention(Scorer):
    """The share of the answer's numbers, dates, codes, links and addresses that occur in its sources."""

    kind = "no_invention"
    layer = "generation"
    waits = False
    sources: list[Source] = Field(default=["input", "context", "tool_results"], min_length=1)
    allow: list[Value] = Field(default_factory=list)
    """More that the application may know, such as a figure in its prompt."""
    verbatim: list[str] = Field(default_factory=list)
    """Paths in a JSON answer, such as `tickets.*.customer`, whose whole text must occur."""
    ignore: list[str] = Field(default_factory=list)
    """Paths in a JSON answer whose values the application makes up or works out."""

    def expectation(self, case: Case) -> list[Any]:
        return fill(self.allow, case.fields)

    async def score(self, subject: Subject) -> Score:
        try:
            answer = parse_json(subject.output.text, fenced=True)
        except NotJson as error:
            if self.verbatim:
                return self.oriented(Score.of(False, str(error)))
            answer = subject.output.text
        known = _Known(self._source_text(subject.case, subject.output))
        held: dict[str, bool] = {}
        for path, leaf in leaves(answer):
            if _is_under(path, self.ignore):
                continue
            text = narrow(as_text(leaf))
            if isinstance(leaf, str) and _is_under(path, self.verbatim):
                held[leaf] = known.has_phrase(text)
            else:
                held |= {spelling: known.has(value) for spelling, value in _values(_LIST_MARK.sub("", text))}
        if invented := [value for value, found in held.items() if not found]:
            share = 1 - len(invented) / len(held)
            score = Score.of(False, f"no source holds {listed(invented)}", share, {"invented": invented})
        else:
            score = Score.of(True, f"values checked: {len(held)}")
        return self.oriented(score)

    def _source_text(self, case: Case, output: Output) -> str:
        parts = list(self.expectation(case))
        if "input" in self.sources:
            parts += map(json_or_text, said_by(["system", "developer", "user"], case, output))
        if "context" in self.sources:
            parts.append(retrieved(case, output))
        if "tool_results" in self.sources:  # an error tends to quote the very value that was made up
            parts += [json_or_text(call.result) for call in calls_in(output) if not call.failed]
        return narrow("\n".join(as_text(leaf) for _, leaf in leaves(parts, keys=True)))


class _Known:
    """Sources can be long, so each kind of look-up is prepared only if the answer calls for it."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _values(self) -> set[Day | Decimal | str]:
        return {value for _, value in _values(self._text)}

    @cached_property
    def _loose_numbers(self) -> set[Decimal]:
        """1042 may come from B-1042, and 3 from the word three."""
        spelled = (word.lastindex or 0 for word in _SPELLED.finditer(self._text))
        return set(map(Decimal, {*_WHOLE_DIGITS.findall(self._text), *spelled}))

    @cached_property
    def _days_of_any_year(self) -> set[Day]:
        return {value._replace(year=None) for value in self._values if isinstance(value, Day)}

    @cached_property
    def _spaced(self) -> str:
        return _spaced(self._text)

    def has(self, value: Day | Decimal | str) -> bool:
        if value in self._values:
            return True
        if isinstance(value, Day):  # a year that only one side states is taken as understood
            return value._replace(year=None) in (self._values if value.year else self._days_of_any_year)
        return value in self._loose_numbers

    def has_phrase(self, text: str) -> bool:
        whole_words = rf"{_NOT_MID_WORD}{re.escape(_spaced(text))}{_NOT_MID_WORD}"
        return re.search(whole_words, self._spaced) is not None


def _values(text: str) -> Iterator[tuple[str, Day | Decimal | str]]:
    """Each as it is spelled, and as it is compared."""
    text = "\n".join(filter(_HOLDS_A_VALUE.search, dict.fromkeys(text.split("\n"))))  # none spans lines
    if "@" in text or "://" in text:
        yield from ((address, address.casefold().rstrip("/")) for address in _ADDRESS.findall(text))
        text = _ADDRESS.sub(" ", text)
    days, text = take_dates(text)
    yield from days.items()
    pieces = _CODE.split(text)
    yield from ((code, code.replace("-", "").replace("_", "").casefold()) for code in pieces[1::2])
    for spelling in dict.fromkeys(number_texts(" ".join(pieces[::2]))):
        number = only_number(spelling)
        yield spelling, spelling if number is None else abs(number)


def _is_under(path: str, patterns: list[str]) -> bool:
    return is_named(path, patterns) or is_named(path, [f"{pattern}.*" for pattern in patterns])


def _spaced(text: str) -> str:
    return " ".join(text.casefold().split())
