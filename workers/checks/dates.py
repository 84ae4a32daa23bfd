"""Dates in the spellings that can be read only one way. 03/04/2027 is not among them."""

import re
from datetime import date
from typing import NamedTuple

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(_MONTHS, 1)}
_NAME = rf"(?=[adfjmnos])(?<![a-z])(?P<month>{'|'.join([*_MONTHS, 'sept', *_MONTH_NUMBERS])})(?![a-z])"
_DIGIT_AHEAD = "(?=[0-9])"  # most places fail here, and are spared the looks behind
_DAY = rf"{_DIGIT_AHEAD}(?<![0-9])(?P<day>[0-9]{{1,2}})(?:st|nd|rd|th)?(?![0-9a-z])"
_YEAR = r"(?:\.?,? (?P<year>(?:19|20)[0-9]{2})(?![0-9]))?"
_SPELLINGS = (
    _DIGIT_AHEAD
    + r"(?<![0-9a-z-])(?P<year>[0-9]{4})(?P<mark>[-/.])(?P<month>[0-9]{1,2})(?P=mark)(?P<day>[0-9]{1,2})(?![0-9])",
    _DIGIT_AHEAD
    + r"(?<![0-9])(?:(?P<year>[0-9]{4}) ?年 ?)?(?P<month>[0-9]{1,2}) ?月 ?(?P<day>[0-9]{1,2}) ?日",
    rf"{_NAME}\.? {_DAY}{_YEAR}",
    rf"{_DAY} (?:of )?(?!(?-i:may\b(?! [0-9]))){_NAME}{_YEAR}",  # "2 may be late" holds no date
)


class Day(NamedTuple):
    year: int | None
    month: int
    day: int

    def __str__(self) -> str:
        return f"{self.year or '-'}-{self.month:02}-{self.day:02}"


def take_dates(text: str) -> tuple[dict[str, Day], str]:
    """The dates by their spelling, and the rest of the text."""
    found: dict[str, Day] = {}

    def take(match: re.Match[str]) -> str:
        month = match["month"]
        number = int(month) if month.isdigit() else _MONTH_NUMBERS.get(month[:3].lower(), 0)
        day = Day(int(match["year"]) if match["year"] else None, number, int(match["day"]))
        try:
            date(day.year or 2000, day.month, day.day)
        except ValueError:
            return match[0]
        found[match[0]] = day
        return " "

    for spelling in _SPELLINGS:
        text = re.sub(spelling, take, text, flags=re.IGNORECASE)
    return found, text
