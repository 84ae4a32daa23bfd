"""Reaching every text in a JSON value, and what its key says about it."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import orjson

from .patterns import SECRET_NAMES

LABEL = "label"
"""Not a kind of data: a key or an identifier, which no model should take for a name."""

Rewrite = Callable[[str, str | None], str]

_KEYS = {
    "secret": rf"(.*_)?({SECRET_NAMES}|authorization|cookie|pin)",
    "name": r"(first|last|full|given|family|middle|maiden|nick|display|legal|user|customer|contact|passenger|patient"
    r"|recipient|sender|guest|holder|cardholder)_?name|surname|assignee|氏名|お?名前|姓|宛名|フリガナ|ふりがな",
    "address": r"((.*_)?(home|street|billing|shipping|postal|mailing|delivery)_?)?address(_?(line)?_?\d)?|street"
    r"|(zip|postal|post)_?code|zip|住所|郵便番号",
    "phone": r"(.*_)?((tele)?phone|mobile|tel|fax)(_?(number|no))?|電話(番号)?",
    "card": r"(.*_)?(card_?(number|no)|credit_?card|cv[vc])|カード番号",
    "bank_account": r"(.*_)?(iban|(account|routing)_?(number|no)|sort_?code|bank_?account)|口座番号",
    "national_id": r"(.*_)?(ssn|passport(_?(number|no))?|national_?id|tax_?id|my_?number|licen[cs]e_?number)"
    r"|マイナンバー",
    "birth_date": r"dob|date_?of_?birth|birth_?(date|day)|生年月日",
    "coordinates": r"(.*_)?(lat(itude)?|lon(gitude)?|lng|lat_?(lng|lon)|coord(inate)?s|gps)|緯度|経度",
    LABEL: r"role|type|model|(.*_)?id|finish_reason|status|level|language|locale|environment|version|release",
}
_PERSON = re.compile(
    r"(.*[_.-])?(user|customer|client|contact|passenger|travell?er|patient|recipient|sender|guest|author|owner"
    r"|member|employee|attendee|buyer|person|people|profile)s?(_?id)?",
    re.IGNORECASE,
)
_LOGIN = re.compile(r"(?:[A-Za-z]+\.|[A-Za-z]_)[A-Za-z]+\d{0,4}")
_ONLY_WITH_DIGITS = ("phone", "card", "bank_account", "national_id", "coordinates")
_HOLDS_FOR_PARTS = ("address", "name")
_DEEPEST = 48
_IDENTIFIER = re.compile(r"[!-~]*")


def rewritten(
    value: Any, rewrite: Rewrite, hint: str | None = None, depth: int = 0, person: bool = False
) -> Any:
    """A copy in which `rewrite` has seen each key, text and long number, with the kind that its key implies.

    With `person`, the value describes someone, so a `name` in it is theirs.
    """
    if isinstance(value, dict | list) and depth > _DEEPEST:
        return rewrite("nested too deeply to check", "unreadable")
    if isinstance(value, list):
        return [rewritten(item, rewrite, hint, depth + 1, person) for item in value]
    if isinstance(value, dict):
        inherited = hint if hint in _HOLDS_FOR_PARTS else None
        speaker = {"name": "name" if value.get("role") == "user" else LABEL} if _is_chat(value) else {}
        speaker = speaker or ({"name": "name", "Name": "name"} if person else {})
        return {
            _rewritten_key(key, rewrite, depth): rewritten(
                item,
                rewrite,
                speaker.get(key) or hint_of(key) or inherited,
                depth + 1,
                bool(_PERSON.fullmatch(key[-80:])),
            )
            for key, item in value.items()
        }
    if isinstance(value, str):
        return _rewritten_text(value, rewrite, "name" if person and _LOGIN.fullmatch(value) else hint, depth)
    if isinstance(value, bool) or value is None:
        return value
    digits = str(int(value)) if value == int(value) else str(value) if hint == "coordinates" else ""
    if digits and (len(digits) > 6 or hint not in (None, LABEL)):
        masked = rewrite(digits, hint or LABEL)
        return value if masked == digits else masked
    return value


def _rewritten_key(key: str, rewrite: Rewrite, depth: int) -> str:
    like_a_name = depth and len(key) > 4 and key.isalpha() and key.istitle()  # not Sku or Uuid
    return rewrite(key, LABEL if hint_of(key) or (_IDENTIFIER.fullmatch(key) and not like_a_name) else None)


@lru_cache(maxsize=4096)
def hint_of(key: str) -> str | None:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[ .-]", "_", key[-80:])
    return next((kind for kind, names in _KEYS.items() if re.fullmatch(names, words, re.IGNORECASE)), None)


def _is_chat(value: dict[str, Any]) -> bool:
    return ("role" in value and "content" in value) or "arguments" in value


def _rewritten_text(text: str, rewrite: Rewrite, hint: str | None, depth: int) -> str:
    if text.lstrip()[:1] in ("{", "["):  # such as a tool's arguments, where \u escapes would hide a name
        with suppress(orjson.JSONDecodeError):
            inner = orjson.loads(text)
            masked = rewritten(inner, rewrite, hint, depth + 1)
            if masked != inner or _hides_something(text, masked):
                return orjson.dumps(masked).decode()
            return text
    no_number = hint in _ONLY_WITH_DIGITS and not any(map(str.isdigit, text))
    return rewrite(text, None if no_number or (hint == LABEL and not _IDENTIFIER.fullmatch(text)) else hint)


def _hides_something(text: str, parsed: Any) -> bool:
    """Of two equal keys, parsing shows only the last."""
    return text.count(":") != orjson.dumps(parsed).count(b":")
