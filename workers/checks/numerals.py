"""Finds numbers in text, as people and models write them."""

import re
import unicodedata
from decimal import Decimal

# Anything that looks like one number, so that "1,5" and "10³" are refused and not read as 5 and 10.
_NUMBER_LIKE = re.compile(
    r"(?=[-.0-9])(?:(?<![0-9A-Za-z)])-[$€£¥]?)?(?:[0-9]+|(?<![\w.])\.[0-9]+)"
    r"(?:[.,/][0-9]+|\^-?[0-9]+)*(?:[eE][-+]?[0-9]{1,3}(?![0-9A-Za-z]))?[⁰¹²³⁴-⁹⁻]*"
)
_NUMBER = re.compile(r"-?([0-9]*|[1-9][0-9]{0,2}(,[0-9]{3})+)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_CURRENCY = re.compile("[$€£¥]")
# Not NFKC, which would make 2 of the ² in "12 m²", and 11/2 of "1½".
_PLAIN_FORMS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans("−–⁄￥￡", "--/¥£")
_OTHER_FORMS = re.compile(r"[！-～−–⁄￥￡]")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_TYPESET = re.compile(r"[\\{\u00a0\u2009\u202f¼-¾⅐-⅞]")
_NARROW_GAP = re.compile(r"(?<=[0-9])(?:[\u00a0\u2009\u202f]|\{,\}|\\,)(?=[0-9]{3}(?![0-9]))")
_FRACTION = re.compile(
    r"(?:(?<![0-9.,])([0-9]{1,18}) ?)?(?:([¼-¾⅐-⅞])|\\[dt]?frac\{([0-9]{1,18})\}\{([0-9]{1,18})\})"
)
_UP_TO_LAST_DIGIT = re.compile(r".*[\d¼-¾⅐-⅞]", re.DOTALL)
# No number holds one of these, though "1 ½" holds a space after a digit.
_UP_TO_LAST_BREAK = re.compile(r".*(?=(?<!\d) |[\n、。])", re.DOTALL)


def number_texts(text: str) -> list[str]:
    if not text.isascii():
        text = _OTHER_FORMS.sub(lambda form: form[0].translate(_PLAIN_FORMS), text)
        text = _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text)
    if _TYPESET.search(text):
        text = _FRACTION.sub(_with_slash, _NARROW_GAP.sub(",", text.replace("\\$", "$")))
    return _NUMBER_LIKE.findall(text)


def last_number_text(text: str) -> str | None:
    """The last of `number_texts`, found without reading all that comes before it."""
    if not (digit := _UP_TO_LAST_DIGIT.match(text)):
        return None
    before = _UP_TO_LAST_BREAK.match(text, 0, digit.end())
    return number_texts(text[before.end() if before else 0 :])[-1]


def only_number(text: str) -> Decimal | None:
    if text.isdecimal():
        return Decimal(text)
    found = number_texts(text)
    return _parsed(found[0]) if len(found) == 1 else None


def _with_slash(fraction: re.Match[str]) -> str:
    whole, sign, top, bottom = fraction.groups()
    if sign:
        top, bottom = unicodedata.normalize("NFKC", sign).split("⁄")
    return f"{int(whole or 0) * int(bottom) + int(top)}/{bottom} "


def _parsed(text: str) -> Decimal | None:
    top, slash, bottom = _CURRENCY.sub("", text).partition("/")
    if not _NUMBER.fullmatch(top) or (slash and not (bottom.isdecimal() and bottom.strip("0"))):
        return None
    number = Decimal(top.replace(",", ""))
    return number / Decimal(bottom) if slash else number
