"""Which languages a text is in, so that no model is trusted with one that it cannot read."""

from functools import cached_property
from typing import Any

import regex

from .addresses import without_likely_addresses
from .english_model import in_vocabulary

JAPANESE = regex.compile(r"[\p{Hiragana}\p{Katakana}\p{Han}]")
OTHER_SCRIPT = regex.compile(
    r"(?V1)[\p{L}--[\p{Latin}\p{Common}\p{Hiragana}\p{Katakana}\p{Han}]][[\p{L}\p{M}]--[\p{Latin}\p{Han}]]+"
)
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_LATIN = regex.compile(r"\p{Latin}")
# Capitalised words are left out: a foreign name or street does not make a sentence foreign.
_PLAIN_WORD = regex.compile(r"(?V1)(?<![^\s¿¡'’])[\p{Latin}&&\p{Ll}]{2,}(?=[,.!?;]*(?:\s|$))")
_IN_LATIN_SCRIPT = "en es fr de it pt nl sv da no fi pl cs sk hu ro hr sl tr id vi tl et lt lv sw ca".split()  # noqa: SIM905
_MOST_WORDS_IN_A_NAME = 3
_LOOKED_AT = 2000


class Languages:
    def of(self, text: str) -> set[str]:
        """Latin script counts as English unless it is clearly something else. An address is in no language."""
        found = self._in(text)
        if foreign := found - {"en", "ja", "zh"}:
            found -= foreign - self._in(without_likely_addresses(text))
        return found

    def _in(self, text: str) -> set[str]:
        found: set[str] = set()
        if _LATIN.search(text):
            found = {"en", *filter(None, map(self._latin, text.split("\n"))), self._latin(text) or "en"}
        if text.isascii():
            return found
        if letters := "".join(JAPANESE.findall(text)):
            found.add("ja" if _KANA.search(text) or self._is_japanese(letters) else "zh")
        if _is_prose(other := OTHER_SCRIPT.findall(text), text):
            found.add(self._ranked(" ".join(other))[0][0])
        return found

    def _latin(self, text: str) -> str | None:
        words = list(dict.fromkeys(_PLAIN_WORD.findall(text)))
        unknown = sum(not in_vocabulary(word) for word in words)
        if len(words) < 3 or unknown < 2 or unknown < len(words) / 3:
            return None
        chances = {code: chance for code, chance in self._ranked(" ".join(words)) if code in _IN_LATIN_SCRIPT}
        best = max(chances, key=chances.__getitem__)
        return best if chances[best] > max(0.3, 50 * chances["en"]) else None

    def _is_japanese(self, han: str) -> bool:
        """A name or an address may have no kana. Chinese soon uses a character that Japanese lacks."""
        lacking = len(han) - len(han.encode("cp932", "ignore").decode("cp932"))
        return not lacking or (lacking == 1 and self._ranked(han)[0][0] == "ja")

    def _ranked(self, text: str) -> list[tuple[str, float]]:
        return self._identifier.rank(text[:_LOOKED_AT])

    @cached_property
    def _identifier(self) -> Any:
        """100 MB, so it is loaded only for a doubtful text and goes with this object."""
        from py3langid.langid import MODEL_FILE, LanguageIdentifier

        return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def _is_prose(words: list[str], text: str) -> bool:
    """Whether these words of another script are more than a name or a street."""
    latin = len(_LATIN.findall(text))
    if not latin and sum(map(str.islower, words)) >= 2:
        return True
    if (latin or any(map(str.isdigit, text))) and all(word[0].isupper() for word in words):
        return False
    return len(words) > _MOST_WORDS_IN_A_NAME or sum(map(len, words)) > max(20, latin)
