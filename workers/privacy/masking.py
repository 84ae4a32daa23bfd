"""Replaces the personal data in cases with placeholders."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

from ...schemas.base import Json
from ...schemas.errors import InputError
from .addresses import find_addresses
from .cues import find_birth_dates, find_coordinates, find_names
from .patterns import find_private
from .placeholders import Placeholders
from .spans import Span, matches, merged, narrow, replaced
from .structure import LABEL, rewritten

_EXTRA = ("ctranslate2", "huggingface_hub", "ja_ginza", "py3langid", "safetensors", "tokenizers")
_OR_PATTERNS = "or pass --patterns-only, which leaves most names and some addresses unmasked"
_NOT_BLANKED = re.compile(r"[^\0\s](?:[^\0]*[^\0\s])?")
# A picture or a recording may show anything.
_MEDIA = re.compile(r"data:[\w/+.-]{1,60};base64,[\w+/=-]+|(?<![\w+/])[A-Za-z\d+/]{1000,}=*", re.ASCII)

Texts = dict[tuple[str, str | None], None]
"""Each text, with the kind that its key implies, in order."""


class Masked(NamedTuple):
    fields: Json
    kinds: dict[str, list[str]]
    """What was masked in each field."""


class Masker:
    def __init__(self, *, patterns_only: bool = False, models: Mapping[str, str] | None = None) -> None:
        """`models` names a spaCy package or folder for each further language."""
        if not patterns_only and not all(map(find_spec, _EXTRA)):
            raise InputError(
                "masking names and addresses needs the extra `pii`; in evalfleet's folder run:"
                f" pip install '.[pii]' (that is, evalfleet[pii]), {_OR_PATTERNS}"
            )
        self._patterns_only = patterns_only
        self._models = {"ja": "ja_ginza", **(models or {})}

    def mask(self, fields: Json) -> Masked:
        [result] = self.mask_all([fields])
        assert isinstance(result, Masked)
        return result

    def mask_all(self, cases: list[Json], *, skip_uncovered: bool = False) -> list[Masked | str]:
        """With `skip_uncovered`, a case in a language that no model covers gives that language's code."""
        texts = [_texts(case) for case in cases]
        prose = [[text for text, hint in found if hint is None] for found in texts]
        languages = self._languages({text for found in prose for text in found})
        uncovered = [
            min({code for text in found for code in languages[text]} - {"en", *self._models}, default=None)
            for found in prose
        ]
        counts = Counter(filter(None, uncovered))
        if counts and not skip_uncovered:
            [(code, count)] = counts.most_common(1)
            raise InputError(
                f"no model covers the language '{code}', found in {count} of {len(cases)} cases;"
                f" install a spaCy model for it (python -m spacy download MODEL) and pass --name-model {code}=MODEL,"
                f" or leave those cases out with --skip-other-languages, {_OR_PATTERNS}"
            )
        kept = {text for found, code in zip(prose, uncovered, strict=True) if not code for text in found}
        entities = self._entities({text: languages[text] for text in kept})
        return [
            code or _masked(case, found, entities)
            for case, found, code in zip(cases, texts, uncovered, strict=True)
        ]

    def _languages(self, texts: Iterable[str]) -> dict[str, set[str]]:
        if self._patterns_only:
            return {text: set() for text in texts}
        from .languages import Languages

        languages = Languages()
        return {text: languages.of(_for_models(text)) for text in texts}

    def _entities(self, languages: dict[str, set[str]]) -> dict[str, list[Span]]:
        entities: dict[str, list[Span]] = {text: [] for text in languages}
        if self._patterns_only:
            return entities
        from . import english, spacy_models
        from .languages import JAPANESE, OTHER_SCRIPT

        for code in sorted(set().union(*languages.values())):
            texts = [text for text, codes in languages.items() if code in codes]
            readable = list(map(_for_models, texts))
            if code in self._models:
                found = spacy_models.find_entities(self._models[code], readable)
            else:
                found = english.find_entities([JAPANESE.sub("\n", text) for text in readable])
            for text, spans in zip(texts, found, strict=True):
                entities[text] += spans
        for text, codes in languages.items():
            if codes <= {"en", "ja"}:  # a few words that no model here can read are likeliest a name
                entities[text] += matches("name", OTHER_SCRIPT, text)
        return entities


def _for_models(text: str) -> str:
    """Which digits a number has says nothing, and without them a template's sentences are equal."""
    return re.sub(r"[0-9]", "2", _MEDIA.sub(lambda match: "\n" * len(match[0]), narrow(text)))


def _texts(case: Json) -> Texts:
    texts: Texts = {}

    def note(text: str, hint: str | None) -> str:
        texts[text, hint] = None
        return text

    rewritten(case, note)
    return texts


def _find(text: str, hint: str | None, entities: Mapping[str, list[Span]]) -> list[Span]:
    spans = merged([*matches("media", _MEDIA, text), *find_coordinates(narrow(text)), *find_private(text)])
    if hint is None:
        # `Ann` in Ann@example.com is part of the email, which must keep its own kind.
        blanked = replaced(narrow(text), spans, lambda _, value: "\0" * len(value))
        loose = [
            Span(kind, *kept.span())
            for kind, start, end in entities[text]
            for kept in _NOT_BLANKED.finditer(blanked, start, end)
        ]
        spans += find_birth_dates(blanked)
        spans += [*find_addresses(blanked, loose), *find_names(blanked, loose)]
    elif hint != LABEL and text.strip():
        spans.append(Span(hint, 0, len(text)))
    return merged(spans)


def _masked(case: Json, texts: Texts, entities: Mapping[str, list[Span]]) -> Masked:
    found = {(text, hint): _find(text, hint, entities) for text, hint in texts}
    values = [(kind, text[start:end]) for (text, _), spans in found.items() for kind, start, end in spans]
    placeholders = Placeholders(values, (text for text, _ in texts))
    kinds: defaultdict[int, set[str]] = defaultdict(set)

    def replace(field: int, text: str, hint: str | None) -> str:
        # Keys such as `user` and `content` must survive a customer of that name.
        repeats = () if hint == LABEL and text.islower() and text.isalpha() else placeholders.repeats(text)
        spans = merged([*found[text, hint], *repeats])
        for span in spans:
            kinds[field].add(span.kind)
        return replaced(text, spans, placeholders.of)

    fields = [
        rewritten({name: value}, partial(replace, at)).popitem()
        for at, (name, value) in enumerate(case.items())
    ]
    return Masked(dict(fields), {fields[at][0]: sorted(masked) for at, masked in kinds.items()})
