"""Names, birth dates and coordinates that their form or the words around them give away."""

from collections.abc import Iterator

import regex

from .spans import Span, matches, merged

CAPITALISED = r"\p{Lu}[\p{Latin}'’-]{1,30}"
_FULL_NAME = rf"{CAPITALISED}(?: (?:\p{{Lu}}\.? |(?:van|von|de|da|di|del|der|bin|al) )?{CAPITALISED}){{0,3}}"
_NAMES = [
    # A mention, but not a decorator or a package's scope.
    regex.compile(r"(?m)(?<![^\s(])(?!^@\S+$)@([A-Za-z]\w{2,30}+(?:\.\w+)*+)(?![(/-])"),
    regex.compile(
        rf"(?:\b(?:Mr|Mrs|Ms|Miss|Dr|Prof)\.? |(?i:\b(?:my|his|her|first|last|full|maiden|given) name"
        rf"(?: is|'s|:) |\bcall me |\bsurname(?: is|:) ))({_FULL_NAME})"
    ),
    regex.compile(
        r"(?i:\bmy (?:first |last |full )?name(?: is|'s) )(?!(?:not|on|in|the|a|still|also|wrong"
        r"|missing|\w{3,}ed|\w+ly|spelt|incorrect)\b)(\p{Ll}{2,30})\b"
    ),
    regex.compile(
        r"(?:氏名|お?名前|宛名|名義)(?:: ?|は、?)([\p{Han}\p{Katakana}ー]{2,8}"
        r"(?: [\p{Han}\p{Katakana}ー]{1,8})?)(?=です|と申|$|\s)"
    ),
    regex.compile(
        r"(?<![\p{Han}\p{Katakana}ー])([\p{Han}\p{Katakana}ー]{1,8}"
        r"(?: [\p{Han}\p{Katakana}ー]{1,8})?)と申します"
    ),
]
_NAME_GAP = regex.compile(r"[ ・]?")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = (
    rf"(?<![A-Za-z\d])(?:\d{{1,4}}[./-](?:\d\d?|{_MONTH})[./-]\d{{1,4}}|\d{{8}}"
    rf"|(?:{_DAY}(?: of)? {_MONTH}|{_MONTH} (?:the )?{_DAY})(?:,? \d{{4}})?|{_MONTH},? \d{{4}})(?!\d)"
    r"|(?:(?:(?:大正|昭和|平成|令和) ?(?:元|\d\d?)|\d{4})年 ?)?\d\d?月 ?\d\d?日"
)
_BIRTH = r"\b(?:born|birth ?(?:day|date)?|b-?day|d\.?o\.?b)\b|生年月日|誕生日"
_BIRTH_DATES = [
    regex.compile(rf"(?i)(?:{_BIRTH})[^\d!?。]{{0,30}}?({_DATE})"),
    regex.compile(
        rf"(?i)({_DATE})(?: ?生まれ|に生まれ|生(?!\p{{Han}})"
        rf"| (?:is |was |\()(?:my |his |her )?(?:date of )?(?:{_BIRTH}))"
    ),
]
_MAY_TELL_A_BIRTH = regex.compile(rf"(?i){_BIRTH}|生")

_DEGREES = r"\d{1,3}(?:\.\d+° ?|° ?\d\d?(?:\.\d+)?['′’] ?(?:\d\d?(?:\.\d+)?(?:[\"″”]|'') ?)?|\.\d{3,} ?)"
_COORDINATES = [
    # Two decimals alone are a position only if precise enough, and not part of a longer list or two shares.
    regex.compile(
        r"(?<![\d.-])(?<!\d, ?)(?!-?0\.\d+, ?-?0\.)"
        r"-?[1-8]?\d\.\d{4,},\s?-?(?:1[0-7]\d|\d\d?)\.\d{4,}+(?!, ?-?\d)"
    ),
    regex.compile(rf"(?<![\d.]){_DEGREES}[NS][, ]{{0,2}}{_DEGREES}[EW]\b"),
    regex.compile(
        r"(?i)(?:\b(?:lat(?:itude)?|lon(?:g|gitude)?|lng)|緯度|経度|北緯|東経)"
        r"(?:[ :=\"'は]|is){0,4}(-?\d{1,3}\.\d{2,})"
    ),
]
_DECIMAL_OR_DEGREES = regex.compile(r"\.\d\d|°")


def find_names(text: str, entities: list[Span]) -> list[Span]:
    """With a model's `entities`. A family name and a given name are one person."""
    names = [span for pattern in _NAMES for span in matches("name", pattern, text)]
    joined: list[Span] = []
    for name in merged([*names, *(span for span in entities if span.kind == "name")]):
        if joined and _NAME_GAP.fullmatch(text, joined[-1].end, name.start):
            joined[-1] = joined[-1]._replace(end=name.end)
        else:
            joined.append(name)
    return joined


def find_birth_dates(text: str) -> Iterator[Span]:
    for pattern in _BIRTH_DATES if _MAY_TELL_A_BIRTH.search(text) else ():
        yield from matches("birth_date", pattern, text)


def find_coordinates(text: str) -> Iterator[Span]:
    for pattern in _COORDINATES if _DECIMAL_OR_DEGREES.search(text) else ():
        yield from matches("coordinates", pattern, text)
