"""What people type into cells."""

import re
import unicodedata
from typing import Any

from ...schemas.base import as_text
from ...schemas.review import Label

_WORDS: dict[Label, str] = {
    "pass": "pass passed p yes y true 1 ok good accept accepted correct ✓ ✔ ✅ ○ 〇 合格",
    "fail": "fail failed f no n false 0 ng bad reject rejected incorrect wrong ✗ ✘ ❌ × 不合格",
}
_LABELS: dict[str, Label] = {word: label for label, words in _WORDS.items() for word in words.split()}
_NOTHING = {"", "-", "–", "—", "?", "n/a", "#n/a", "na", "nan", "null", "skip"}
_WHOLE_NUMBER = re.compile(r"([+-]?\d+)[.,]0+")


def typed(value: Any) -> str | None:
    """The same for `Pass`, ` pass` and `ＰＡＳＳ`, and for 1, "1" and 1.0. None for a cell with no answer."""
    text = unicodedata.normalize("NFKC", "" if value is None else as_text(value))
    text = " ".join(re.sub("[\u200b\ufeff\ufe0f]", "", text).split()).casefold().rstrip(".!。")
    if whole := _WHOLE_NUMBER.fullmatch(text):
        return whole[1]
    return None if text in _NOTHING else text


def label_in(text: str) -> Label | None:
    return _LABELS.get(text)


def free_text(value: Any) -> str:
    return "" if value is None else as_text(value).strip()
