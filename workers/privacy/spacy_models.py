"""People and places by a spaCy pipeline: GiNZA for Japanese, or the user's own for any language."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from ...schemas.errors import InputError
from .spans import Span

_KINDS: dict[str, str] = dict.fromkeys(("PER", "PERSON", "PS", "PRS", "Person", "persName"), "name")
_KINDS |= dict.fromkeys(("LOC", "GPE", "LC", "City", "Province", "County", "placeName"), "place")
_KINDS |= {"Postal_Address": "address"}
_UNUSED = [
    "parser",
    "morphologizer",
    "lemmatizer",
    "attribute_ruler",
    "compound_splitter",
    "bunsetu_recognizer",
]
_PIECE = re.compile(r"[^\n。\s][^\n。]{0,2000}。?")  # Sudachi takes 49 kB at most
_HONORIFIC = re.compile(r"(?:様|さま|さん|殿|氏|くん|君|ちゃん)\Z")


def find_entities(model: str, texts: list[str]) -> list[list[Span]]:
    """A sentence that recurs is read once."""
    pieces = [[(match.start(), match[0]) for match in _PIECE.finditer(text)] for text in texts]
    distinct = sorted({piece for found in pieces for _, piece in found})
    documents = _pipeline(model).pipe(distinct, batch_size=16)
    entities = {piece: list(_entities(document)) for piece, document in zip(distinct, documents, strict=True)}
    return [
        [
            Span(kind, offset + start, offset + end)
            for offset, piece in found
            for kind, start, end in entities[piece]
        ]
        for found in pieces
    ]


def _entities(document: Any) -> Iterator[Span]:
    for entity in document.ents:
        kind = _KINDS.get(entity.label_)
        # GiNZA also calls お客様 a person.
        if kind and (entity.label_ != "Person" or any(_may_be_a_name(token) for token in entity)):
            yield Span(
                kind,
                entity.start_char,
                entity.start_char + len(_HONORIFIC.sub("", entity.text) or entity.text),
            )
    for token in document:
        if "人名" in token.tag_:  # the dictionary knows names that the model misses
            yield Span("name", token.idx, token.idx + len(token))


def _may_be_a_name(token: Any) -> bool:
    return "固有名詞" in token.tag_ or (
        token.tag_.startswith("名詞") and not re.search("客|担当|皆|ユーザ", token.text)
    )


@cache
def _pipeline(model: str) -> Any:
    import spacy

    try:
        pipeline = spacy.load(model, exclude=_UNUSED)
    except OSError:
        raise InputError(
            f"the spaCy model '{model}' is not installed; run: python -m spacy download {model}"
        ) from None
    labels = {label for labels in pipeline.pipe_labels.values() for label in labels}
    if "name" not in map(_KINDS.get, labels):
        raise InputError(
            f"the spaCy model '{model}' does not label people; choose one with PER or PERSON entities"
        )
    return pipeline
