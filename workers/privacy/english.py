"""People and places in English text."""

import re
from collections.abc import Iterator
from typing import Any

from .english_model import in_vocabulary, word_chances
from .spans import Span

# A missed name is worse than a masked word, so well under a half is enough.
_PERSON_CHANCE = 0.2
_PIECE = re.compile(r"[^\W_]+|\S")
# At most 400 characters, so that it fits the model's 512 tokens.
_SENTENCE = re.compile(
    r"\S.{0,400}?(?:(?<=[a-z\d]{3}[.!?])(?<!Mrs\.)(?<!Prof\.)(?=\s)|$)|\S.{0,399}(?=\s)|\S{1,400}", re.M
)
_WORD = re.compile(r"(?<![\w@/<.'’-])[^\W\d_]{2,}(?![\w@/>-]|\.\w)")
_LETTERS = re.compile(r"[^\W\d_]+")
_BETWEEN_PARTS = re.compile(r"\.? ?|[-'’]")
_NEVER_NAMES = frozenset(
    """i a the this that these those it its we you your our my me they there here what when where which who
    why how is are was were be am can could would should does did have has had if in on at to for from of with
    and but or as yes no not ok okay please thanks thank sorry hello hi hey dear sure let""".split()  # noqa: SIM905
)


def find_entities(texts: list[str]) -> list[list[Span]]:
    """Spans of the kinds `name` and `place`. A sentence that recurs, as a system prompt does, is read once."""
    sentences = [[(match.start(), match[0]) for match in _SENTENCE.finditer(text)] for text in texts]
    cased = {sentence: _recased(sentence) for found in sentences for _, sentence in found}
    distinct = sorted(filter(_may_hold_a_name, set(cased.values())))
    sequences = list(map(_PIECE.findall, distinct))
    entities = {
        distinct[at]: list(_entities(distinct[at], chances)) for at, chances in word_chances(sequences)
    }
    return [
        [
            Span(kind, offset + start, offset + end)
            for offset, sentence in found
            for kind, start, end in entities.get(cased[sentence], ())
        ]
        for found in sentences
    ]


def _recased(sentence: str) -> str:
    """The model learnt from newspapers, and misses `john` and `JOHN`."""
    careless = sentence[1:].replace(" I ", " ").islower()
    shouting = re.search(r"[A-Z]{2} [A-Z]{2}", sentence)

    def recase(match: re.Match[str]) -> str:
        word = match[0]
        if word.isupper() and len(word) > 3 and not in_vocabulary(word):
            # A lone unknown word in capitals is likelier a code than a name.
            like_a_name = shouting or in_vocabulary(word.title())
            fixed = word.lower() if in_vocabulary(word.lower()) else word.title() if like_a_name else word
        elif word.islower() and not in_vocabulary(word) and (careless or in_vocabulary(word.title())):
            fixed = word if _is_inflected(word) else word.title()
        else:
            fixed = word
        return fixed if len(fixed) == len(word) else word

    # Which digits a number has says nothing, and without them a template's sentences are equal.
    return re.sub(r"[0-9]", "2", _WORD.sub(recase, sentence))


def _is_inflected(word: str) -> bool:
    """Made of a common word, as `refunded` and `blockers` are."""
    if in_vocabulary(word.title()):
        return False
    stems = {word, re.sub(r"^(re|un|pre|non)", "", word)}
    stems |= {re.sub(r"(s|es|ed|ing|ers?|ly|able)$", end, stem) for stem in stems for end in ("", "e")}
    return any(len(stem) > 3 and in_vocabulary(stem) for stem in stems)


def _may_hold_a_name(sentence: str) -> bool:
    return any(word[0].isupper() and word.lower() not in _NEVER_NAMES for word in _LETTERS.findall(sentence))


def _entities(sentence: str, chances: Any) -> Iterator[Span]:
    current: Span | None = None
    for match, by_token in zip(_PIECE.finditer(sentence), chances, strict=True):
        start, end = match.span()
        word = sentence[start:end]
        if not word.isalpha() or word.lower() in _NEVER_NAMES:
            continue
        person, place = by_token.mean(axis=0)
        person = max(person, by_token[0, 0])
        joins = current is not None and _BETWEEN_PARTS.fullmatch(sentence, current.end, start)
        if person >= (0.5 if word.islower() else _PERSON_CHANCE) and word != "s":
            kind = "name"
        elif place >= 0.5:
            kind = "place"
        else:
            continue
        if current and joins and current.kind == kind:
            current = current._replace(end=end)
        else:
            yield from [current] if current else []
            current = Span(kind, start, end)
    yield from [current] if current else []
