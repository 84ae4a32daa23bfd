"""Phone, card, bank and national numbers, told from other numbers by check digits and the words nearby."""

import re
from collections.abc import Iterator
from importlib import import_module

from .spans import Span, matches

_FLAGS = re.ASCII | re.IGNORECASE
_REACH = 48
_DIGIT = re.compile(r"[0-9]")
_RUN = re.compile(
    r"(?:\(?\+ ?|\()?\d++(?:(?:\) ?-?| ?\(|[ .-]| - )\d++)*+(?: ?(?:x|ext\.? ?)\d{1,6})?", _FLAGS
)
_PIECE = re.compile(r"\S+")
_MOST_PIECES = 7
_GLUED = re.compile(r"[A-Za-z$€£¥]\Z|[A-Za-z\d][_-]\Z|\d[,:/]\Z")
_NOT_PERSONAL = re.compile(
    r"(?:.* )?(?:(?:19|20)\d\d([.-])[01]?\d\1[0-3]?\d|[0-3]?\d([.-])[0-3]?\d\2(?:19|20)\d\d)(?: .*)?"  # dates
    r"|(?:19|20)\d\d ?- ?(?:19|20)\d\d|\d+\.\d+|[1-9]\d{0,2}(?:\.\d{3})+|\d{1,2}(?: (?:- )?\d{1,2})+(?<!\d\d)"
)
_CARD = re.compile(r"\d{12,19}|\d{4}(?:[ .-]\d{4}){2,3}(?:[ .-]\d{1,3})?|\d{4}[ .-]\d{6}[ .-]\d{4,5}")
_EPOCH = re.compile(r"1[4-9]\d{11}(?:\d{3}){0,2}")
_SSN = re.compile(r"\d{3}([ -])\d\d\1\d{4}")
_NORTH_AMERICAN = re.compile(r"(?:(?:00)?1[ .-])?(?:\(\d{3}\) ?-?|\d{3}[ .-])\d{3}[ .-]\d{4}(?: ?[xe].*)?")
_TRUNK_ZERO_REGIONS = ("JP", "GB", "DE", "FR", "AU", "IN", "KR", "CN", "BR")
_IBAN = re.compile(r"(?<![A-Z\d])(?=([A-Z]{2}\d\d(?:[ -]?[A-Z\d]){11,30}))", _FLAGS)
_CHECKED_IDS = {
    "jp.in_": re.compile(r"(?<![\w-])(?<!\d )\d{4}([ -])\d{4}\1\d{4}(?![ -]?\d)", re.ASCII),
    "br.cpf": re.compile(r"\b\d{3}\.\d{3}\.\d{3}-\d\d\b", re.ASCII),
    "cn.ric": re.compile(r"\b\d{17}[\dX]\b", re.ASCII),
    "es.nif": re.compile(r"\b[\dXYZ]\d{7}-?[A-Z]\b", re.ASCII),
    "it.codicefiscale": re.compile(r"\b[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]\b", re.ASCII),
    "kr.rrn": re.compile(r"\b\d{6}-\d{7}\b", re.ASCII),
}
_BRITISH_INSURANCE = re.compile(r"\b[A-CEGHJ-PR-TW-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]\b", re.ASCII)
_LABELS = {
    "national_id": r"\b(?:ssn|social security|passport|driver'?s?'? licen[cs]e|driving licen[cs]e|national (?:id"
    r"|insurance)"
    r"|tax(?:payer)? id|itin|aadhaar)\b|マイナンバー|個人番号|免許証?番号|旅券番号|パスポート|年金番号|保険証",
    "bank_account": r"\b(?:(?:bank|checking|savings) account|(?:account|acct) ?(?:number|no\b|#)|routing"
    r"|sort code|iban)"
    r"|口座|普通|当座",
}
_LABELLED = {
    kind: re.compile(
        rf"(?:{label})[^\d.。\n<]{{0,20}}?\.? ?\b([A-Z]{{0,5}}\d(?:[ -]?\d){{5,29}}[A-Z\d]{{0,8}})", _FLAGS
    )
    for kind, label in _LABELS.items()
}
_SECURITY_CODE = re.compile(
    r"(?:\bcv[vc]2?|security code|セキュリティコード)[^\d\n<]{0,6}(\d{3,4})\b", _FLAGS
)
_CARD_CUE = re.compile(r"card|\bcc\b|visa|amex|カード", _FLAGS)
_PHONE_WORDS = r"phone|\b(?:tel|mobile|cell|fax|whatsapp|sms|office|desk|home|work)\b|電話|携帯"
_PHONE_CUE = re.compile(
    rf"{_PHONE_WORDS}|\b(?:call|dial|ring|text|reach|contact|messag|answer)(?:s|es?|ed|ing)?\b"
    rf"|\bmy (?:\w+ )?number|連絡",
    _FLAGS,
)
_PHONE_LABEL_AFTER = re.compile(rf"[ (-]{{1,3}}(?:{_PHONE_WORDS})", _FLAGS)
_REFERENCE = re.compile(
    r"(?:\b(?:order|invoice|tracking|ticket|ref(?:erence)?|sku|isbn|serial|transaction)|注文|伝票|追跡)"
    r"(?:[ :#.\"]|number|no|id|is|番号|は){0,8}\Z",
    _FLAGS,
)


def find_numbers(text: str) -> Iterator[Span]:
    if not _DIGIT.search(text):
        return
    yield from _ibans(text)
    for kind, pattern in _LABELLED.items():
        yield from matches(kind, pattern, text)
    yield from matches("card", _SECURITY_CODE, text)
    for run in _RUN.finditer(text):
        if len(run[0]) >= 7:
            yield from _within(run, text)
    yield from matches("national_id", _BRITISH_INSURANCE, text)
    for scheme, pattern in _CHECKED_IDS.items():
        for match in pattern.finditer(text):
            if import_module(f"stdnum.{scheme}").is_valid(match[0]):
                yield Span("national_id", *match.span())


def _ibans(text: str) -> Iterator[Span]:
    for match in _IBAN.finditer(text):
        from stdnum import iban

        # The words that follow look like more groups, so try each place where it could end.
        for group in re.finditer(r"[^ -]+", match[1]):
            if group.end() >= 15 and iban.is_valid(match[1][: group.end()], check_country=False):
                yield Span("bank_account", match.start(), match.start() + group.end())


def _within(run: re.Match[str], text: str) -> Iterator[Span]:
    """Spaces both group digits and part numbers, as in a card followed by its expiry: longest first."""
    pieces = [piece.span() for piece in _PIECE.finditer(text, *run.span())]
    first = 0
    while first < len(pieces):
        for last in reversed(range(first, min(first + _MOST_PIECES, len(pieces)))):
            start, end = pieces[first][0], pieces[last][1]
            if kind := _kind(text, start, end, whole=(start, end) == run.span()):
                yield Span(kind, start + (text[start] == "(" and ")" not in text[start:end]), end)
                first = last
                break
        first += 1


def _kind(text: str, start: int, end: int, *, whole: bool) -> str | None:
    if not 7 <= end - start <= 40:
        return None
    number = text[start:end] if ")" in text[start:end] else text[start:end].lstrip("(")
    before = text[max(0, start - _REACH) : start]
    if _SSN.fullmatch(number):
        return "national_id"
    digits = re.sub(r"\D", "", re.split("[xeXE]", number)[0])
    reference = _REFERENCE.search(before)
    in_identifier = _GLUED.search(before[-2:]) or re.match(r"[A-Za-z]|-\w", text[end : end + 2], re.ASCII)
    if _CARD.fullmatch(number):
        from stdnum import luhn

        if whole and _CARD_CUE.search(before) and not reference:
            return "card"
        # One number in ten has a right check digit, so a short one also needs a card's first digit.
        plausible = len(digits) > 13 or (digits[0] in "456" and not reference and not in_identifier)
        if plausible and luhn.is_valid(digits) and not _EPOCH.fullmatch(number):
            return "card"
    if not 7 <= len(digits) <= 17 or reference:
        return None
    if _NORTH_AMERICAN.fullmatch(number):
        return "phone"
    cued = _PHONE_CUE.search(before) or _PHONE_LABEL_AFTER.match(text, end)
    if _NOT_PERSONAL.fullmatch(number) or (in_identifier and not _PHONE_CUE.search(before[-7:])):
        return None
    return "phone" if (whole and cued and len(digits) <= 15) or _is_dialable(number, digits, whole) else None


def _is_dialable(number: str, digits: str, whole: bool) -> bool:
    import phonenumbers

    international = number.lstrip("(").startswith(("+", "00"))
    if international:
        regions = ("GB",)  # any region that dials out with 00
    elif digits[0] == "0":
        regions = _TRUNK_ZERO_REGIONS if whole and not number.isdigit() else ("JP", "GB")
    else:
        regions = ("US",) if number.isdigit() else ()
    if not international and len(digits) < 9:
        return False
    holds = phonenumbers.is_possible_number if "+" in number else phonenumbers.is_valid_number
    for region in regions:
        try:
            if holds(phonenumbers.parse(number, region)):
                return True
        except phonenumbers.NumberParseException:
            return False
    return whole and (number[0] == "+" or ")" in number) and len(digits) >= 8 and not number[1:].isdigit()
