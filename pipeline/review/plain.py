"""Calibration from a plain file of labels and verdicts, whose categories can be anything."""

import re
from collections.abc import Collection, Iterator
from math import isfinite
from pathlib import Path
from typing import Any, get_args

import orjson

from ...schemas.base import Json
from ...schemas.calibration import Calibration
from ...schemas.errors import InputError, choices
from ...schemas.judges import Confidence
from ..datasets.rows import read_rows
from ..store.labels import majority, person_name
from .agreement import Rated, Verdict, calibrate_scorer
from .cells import free_text, label_in, typed

_KNOWN = (
    "id",
    "humans",
    "label",
    "reviewer",
    "judge",
    "cheap",
    "strong",
    "confidence",
    "cheap_cost",
    "strong_cost",
)
_PERSON = re.compile(
    r"(humans?|rater|annotator|person)([\s_-]*\d+|[\s_-]+(?!(id|name|notes?|comments?)$).+)?", re.I
)
_JUDGE = re.compile(r"cheap|strong|judge([\s_-]*\d+)?", re.I)


def calibrate_file(
    path: Path, people: Collection[str] = (), judges: Collection[str] = (), encoding: str = "utf-8"
) -> Calibration:
    """`people` and `judges` name columns. By default they are found by their usual names."""
    rated: dict[str, Rated] = {}
    columns: set[str] = set()
    for line, row in read_rows(path, encoding=encoding, known=(*people, *judges, *_KNOWN)):
        columns |= row.keys()
        try:
            _add(rated, _rated(row, line, people, judges), one_per_person="reviewer" in row)
        except InputError as error:
            raise InputError(f"{path}:{line}: {error}") from None
    for name in (*people, *judges):
        if name not in columns:
            raise InputError(f"{path}: has no column '{name}'; {choices(name, columns)}")
    items = [item for item in rated.values() if item.labels]
    _unify_spellings(items)
    for item in items:
        item.consensus = item.consensus or majority(item.labels.values())
    if not any(len(item.labels) + len(item.verdicts) > 1 for item in items):
        raise InputError(
            f"{path}: needs a person's label and a second label or a verdict; name their columns with"
            f" --person and --judge. It has: {', '.join(sorted(columns)) or 'no rows'}"
        )
    _check_categories(path, items)
    return Calibration(source=str(path), scorers=[calibrate_scorer(path.name, items)])


def _rated(row: Json, line: int, people: Collection[str], judges: Collection[str]) -> Rated:
    columns = people or [name for name in row if _PERSON.fullmatch(name)]
    labels = {name: label for column in columns for name, label in _labels(column, row.get(column)) if label}
    # Beside people's own labels, `label` is what they settled on.
    consensus = None if people else typed(row.get("label"))
    if consensus and not labels:
        labels, consensus = {person_name(free_text(row.get("reviewer"))) or "label": consensus}, None
    verdicts = {
        name: Verdict(typed(row.get(name)), _confidence(row) if name == "cheap" else None, _cost(row, name))
        for name in judges or [name for name in row if _JUDGE.fullmatch(name)]
    }
    if "cheap" in verdicts and "strong" in verdicts and verdicts["strong"].label is None:
        del verdicts["strong"]  # not escalated
    if any(isinstance(row.get(name), list | dict) for name in ("label", *verdicts)):
        raise InputError("a label or verdict must be one word or number, not a list or an object")
    name = free_text(row.get("id")) or f"line {line}"
    return Rated(name, name, labels, consensus, verdicts)


def _labels(column: str, value: Any) -> Iterator[tuple[str, str | None]]:
    if isinstance(value, str) and value.strip().startswith(("[", "{")):
        try:
            value = orjson.loads(value)
        except orjson.JSONDecodeError:
            raise InputError(f'{column}: write several labels as JSON, as in ["pass", "fail"]') from None
    if isinstance(value, list):
        value = {f"{column} {number}": label for number, label in enumerate(value, 1)}
    named = value if isinstance(value, dict) else {column: value}
    return ((person_name(name), typed(label)) for name, label in named.items())


def _add(rated: dict[str, Rated], item: Rated, *, one_per_person: bool) -> None:
    known = rated.setdefault(item.id, item)
    if known is item:
        return
    if not one_per_person or known.labels.keys() & item.labels.keys():
        raise InputError(
            f"the id '{item.id}' is there twice; give each item one row, or one for each `reviewer`"
        )
    known.labels |= item.labels
    for name, verdict in item.verdicts.items():
        earlier = known.verdicts.get(name, Verdict(None)).label
        if earlier is None:
            known.verdicts[name] = verdict
        elif verdict.label not in (None, earlier):
            raise InputError(f"{name}: '{item.id}' has two different verdicts; keep one")


def _confidence(row: Json) -> str | None:
    confidence = typed(row.get("confidence"))
    if confidence not in (None, *get_args(Confidence)):
        raise InputError(f"confidence: '{confidence}' should be high, medium or low")
    return confidence


def _cost(row: Json, judge: str) -> float | None:
    if (text := typed(row.get(f"{judge}_cost"))) is None:
        return None
    try:
        cost = float(text)
    except ValueError:
        cost = -1
    if cost < 0 or not isfinite(cost):
        raise InputError(f"{judge}_cost: '{text}' should be a number of USD, such as 0.002")
    return cost


def _categories(items: list[Rated]) -> set[str]:
    return {
        label
        for item in items
        for label in (item.consensus, *item.labels.values(), *(v.label for v in item.verdicts.values()))
        if label
    }


def _unify_spellings(items: list[Rated]) -> None:
    """Where every category is a word for pass or fail, `yes` agrees with `TRUE`. Two words stay as they are."""
    meanings = {category: label_in(category) for category in _categories(items)}
    if None in meanings.values() or len(meanings) == len(set(meanings.values())):
        return
    for item in items:
        item.consensus = item.consensus and meanings[item.consensus]
        item.labels = {name: str(meanings[label]) for name, label in item.labels.items()}
        item.verdicts = {n: v._replace(label=v.label and meanings[v.label]) for n, v in item.verdicts.items()}


def _check_categories(path: Path, items: list[Rated]) -> None:
    given = {label for item in items for label in item.labels.values()}
    said = {verdict.label for item in items for verdict in item.verdicts.values() if verdict.label}
    if len(given) > 1 and said and not said & given:
        raise InputError(
            f"{path}: people wrote labels such as '{min(given)}' and the judge only others, such as"
            f" '{min(said)}'; use the same words for both"
        )
    if len(found := _categories(items)) > 50:
        raise InputError(
            f"{path}: holds {len(found)} different labels, which looks like scores or free text;"
            " kappa needs categories, so round them or choose columns with --person and --judge"
        )
