"""People and places in English text."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from .english_model import in_vocabulary, word_chances
from .spans import Span, merged

# A missed name is worse than a masked word, so well under a half is enough.
_PERSON_CHANCE = 0.2
_CONTEXT_WORDS = 3
_PIECE = re.compile(r"[^\W_]+|\S")
# At most 400 characters, so that it fits the model's 512 tokens.
_SENTENCE = re.compile(
    r"\S.{0,400}?(?:(?<=[a-z\d]{3}[.!?])(?<!Mrs\.)(?<!Prof\.)(?=\s)|$)|\S.{0,399}(?=\s)|\S{1,400}", re.M
)
_WORD = re.compile(r"(?<![\w@/<.'’-])[^\W\d_]{2,}(?![\w@/>-]|\.\w)")
_LETTERS = re.compile(r"[^\W\d_]+")
# The first word, also behind a bullet or a number; or the start of a clause behind a colon.
_OPENER = re.compile(r"(?:^[\W\d]*+|:\** (?=[^\W\d_]+ [a-z]))([^\W\d_]+)")
_DERIVED = re.compile(
    r".{4,}(?:ilit(?:y|ies)|[aic]tions?|iz(?:ed|es|ing)|at(?:ed|ing|ive)|(?:al|ous|ive|ent|ful)ly|[ai]ble"
    r"|ical|istic|ology|(?:ive|ful|less|ed|ous)ness)"
)
_BETWEEN_PARTS = re.compile(r"\.? ?|[-'’]")
_NEVER_NAMES = frozenset(
    """i a the this that these those it its we you your our my me they there here what when where which who
    why how is are was were be am can could would should does did have has had if in on at to for from of with
    and but or as yes no not ok okay please thanks thank sorry hello hi hey dear sure let
    monday tuesday wednesday thursday friday saturday sunday
    im ive cant dont wont didnt doesnt isnt hasnt wheres whats thats btw pls plz thx lol""".split()  # noqa: SIM905
)
_AS_A_PERSON = re.compile(r" (?:called|said|says|wrote|asked|told|wants|emailed|phoned|here|and I)\b|['’]s\b")
_SELF = r"\b(?:i'?m|i’m|i am)"
_INTRODUCES_SELF = re.compile(rf"{_SELF} \Z", re.IGNORECASE)
# Given names that are also common words, where only a person would be meant.
_WORD_AS_NAME = re.compile(
    rf"(?i:{_SELF}|\b(?:this is|it'?s|(?:sp(?:oke|eak)|talk(?:ed)?|chat(?:ted)?) (?:to|with)|named|called|cc|ask|tell"
    r"|my (?:wife|husband|son|daughter|partner|friend|boss|colleague)|hi|hey|dear|thanks|regards),?) "
    r"(mark|rose|will|bill|grace|hope|faith|joy|may|june|dawn|jack|frank|pat|sue|rob|bob|ray|max|nick|chase"
    r"|grant|amber|lily|ivy|holly|ruby|daisy|pearl|heather|hazel|iris|violet|drew|miles|hunter|guy|don|penny"
    r"|summer|autumn|sky|destiny|crystal|sandy|cliff|earl|gene|art)"
    r"(?![\w'’]| (?:i|you|it|we|be|not|do|the|a|this|that|my|your)\b)"
)


def find_entities(texts: list[str]) -> list[list[Span]]:
    """Spans of the kinds `name` and `place`. A passage that recurs, as a system prompt does, is read once."""
    sentences = [[(match.start(), match[0]) for match in _SENTENCE.finditer(text)] for text in texts]
    cased = {sentence: _recased(sentence) for found in sentences for _, sentence in found}
    plain = _plain_openers(cased.values())
    passages = {sentence: list(_passages(recased, plain)) for sentence, recased in cased.items()}
    distinct = sorted({passage for found in passages.values() for _, passage in found})
    sequences = list(map(_PIECE.findall, distinct))
    entities = {
        distinct[at]: list(_entities(distinct[at], chances)) for at, chances in word_chances(sequences)
    }
    return [
        [
            Span(kind, offset + skipped + start, offset + skipped + end)
            for offset, sentence in found
            for skipped, passage in passages[sentence]
            for kind, start, end in entities[passage]
        ]
        for found in sentences
    ]


def _recased(sentence: str) -> str:
    """The model learnt from newspapers, and misses `john` and `JOHN`."""
    careless = sentence[1:].replace(" I ", " ").islower()
    shouting = re.search(r"[A-Z]{2} [A-Z]{2}", sentence)

    def recase(match: re.Match[str]) -> str:
        word = match[0]
        if word.isupper() and (len(word) > 3 or sentence.isupper()) and not in_vocabulary(word):
            # A lone unknown word in capitals is likelier a code than a name.
            like_a_name = shouting or in_vocabulary(word.title())
            fixed = word.lower() if in_vocabulary(word.lower()) else word.title() if like_a_name else word
        elif word.islower() and not in_vocabulary(word) and (careless or in_vocabulary(word.title())):
            fixed = word if _is_inflected(word) else word.title()
        else:
            fixed = word
        return fixed if len(fixed) == len(word) else word

    cued = _WORD_AS_NAME.sub(lambda match: match[0].removesuffix(match[1]) + match[1].title(), sentence)
    return _WORD.sub(recase, cued)


def _is_inflected(word: str) -> bool:
    """Made of a common word or with an ending that names lack, as `refunded` and `scalability` are."""
    if in_vocabulary(word.title()):
        return False
    if _DERIVED.fullmatch(word):
        return True
    stems = {word, re.sub(r"^(re|un|pre|non)", "", word)}
    stems |= {re.sub(r"(s|es|ed|ing|ers?|ly|able)$", end, stem) for stem in stems for end in ("", "e")}
    return any(len(stem) > 3 and in_vocabulary(stem) for stem in stems)


def _plain_openers(sentences: Iterable[str]) -> set[str]:
    """Words that have a capital only because they begin a sentence or an item. The model is asked once about each."""
    firsts = {
        match[1] for sentence in sentences for match in _OPENER.finditer(sentence) if match[1].istitle()
    }
    openers = sorted(word for word in firsts if _is_common(word.lower()))
    asked = word_chances([[word, "is", "here", "."] for word in openers])
    return {openers[at] for at, chances in asked if chances[0][0].sum() < _PERSON_CHANCE}


def _passages(sentence: str, plain_openers: set[str]) -> Iterator[tuple[int, str]]:
    """The parts with capitals and a few words around them, and their starts. The model's time goes by length."""
    plain = {
        match.start(1)
        for match in _OPENER.finditer(sentence)
        if match[1] in plain_openers and not _AS_A_PERSON.match(sentence, match.end())
    }
    windows: list[Span] = []
    for word in _LETTERS.finditer(sentence):
        if word[0][0].isupper() and word[0].lower() not in _NEVER_NAMES and word.start() not in plain:
            before = sentence[: word.start()].split(" ")[-_CONTEXT_WORDS - 1 :]
            after = sentence[word.end() :].split(" ")[: _CONTEXT_WORDS + 1]
            windows.append(Span("", word.start() - len(" ".join(before)), word.end() + len(" ".join(after))))
    return ((start, sentence[start:end]) for _, start, end in merged(windows))


def _is_common(word: str) -> bool:
    return in_vocabulary(word) or _is_inflected(word)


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
        expected = (joins and current and current.kind == "name") or _INTRODUCES_SELF.search(
            sentence, 0, start
        )
        double_barrelled = sentence[start - 1 : start] == "-"
        if (
            expected
            and (word.istitle() or double_barrelled)
            and not (in_vocabulary(word) or _is_common(word.lower()))
        ):
            person = 1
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
