"""Turns the Python objects in a suite into the plain data that a run stores."""

import os
import re
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson

from ...schemas.base import Json
from ...schemas.errors import FieldError, InputError
from ...schemas.validation import at
from ...workers.user_code import OBJECT, lent_objects

AnyPath = str | os.PathLike[str]
ScorerFunction = Callable[[str, dict[str, Any]], Any] | type
"""Takes an output's text and its case's fields. A class stands for an instance of it."""
ScorerLike = ScorerFunction | Mapping[str, Any] | str
"""A function, a scorer's settings as in a suite, or just its type."""
Scorers = ScorerLike | Mapping[str, ScorerLike] | Iterable[ScorerLike]


def plain(value: Any) -> Any:
    """A copy that holds only JSON."""
    return orjson.loads(_encoded(value))


def _encoded(value: Any) -> bytes:
    try:
        return orjson.dumps(value, default=_encodable, option=orjson.OPT_SERIALIZE_NUMPY)
    except orjson.JSONEncodeError as error:
        raise InputError(f"holds what JSON cannot ({error}); use text, numbers, lists and dicts") from None


def plain_scorers(scorers: Scorers) -> dict[str, Json]:
    settings: dict[str, Json] = {}
    for name, scorer in _named(scorers).items():
        with at("scorers", name):
            if isinstance(scorer, str):
                scorer = {"type": scorer}
            elif callable(scorer):
                scorer = {"type": "python", "function": scorer}
            settings[name] = plain(_lending(scorer, "function", name))
    return settings


@contextmanager
def scratch_folder(suite: Any) -> Generator[Path]:
    """For `plain_suite`. Errors name a dataset and its case, not a file that the caller never saw."""
    with TemporaryDirectory(prefix="evalfleet-") as folder:
        try:
            yield Path(folder)
        except InputError as error:
            if folder not in str(error):
                raise
            names = list(suite["datasets"])
            message = re.sub(
                re.escape(folder) + r"/(\d+)\.jsonl(?::(\d+))?",
                lambda found: f"datasets.{names[int(found[1])]}" + f", case {found[2]}" * bool(found[2]),
                str(error),
            )
            raise InputError(message) from None


def plain_suite(suite: Mapping[str, Any], scratch: Path) -> Json:
    """Datasets given as cases are written to `scratch`, and so meet the same reader as any other."""
    data = dict(suite)
    if isinstance(data.get("scorers"), Mapping | list | tuple):
        data["scorers"] = plain_scorers(data["scorers"])
    if isinstance(targets := data.get("targets"), Mapping):
        data["targets"] = {
            name: _lending({"python": target} if callable(target) else target, "python", name)
            for name, target in targets.items()
        }
    if isinstance(datasets := data.get("datasets"), Mapping):
        data["datasets"] = {
            name: _written(name, dataset, scratch / f"{number}.jsonl")
            for number, (name, dataset) in enumerate(datasets.items())
        }
    with at("suite"):
        return plain(data)


def _named(scorers: Any) -> dict[str, Any]:
    if isinstance(scorers, Mapping) and not isinstance(scorers.get("type"), str):
        return dict(scorers)
    alone = callable(scorers) or isinstance(scorers, str | Mapping) or not isinstance(scorers, Iterable)
    named: dict[str, Any] = {}
    listed: Any = [scorers] if alone else scorers
    for scorer in listed:
        own = scorer.get("function", scorer.get("type")) if isinstance(scorer, Mapping) else scorer
        name = own if isinstance(own, str) else getattr(own, "__name__", type(own).__name__)
        if name in named:
            raise FieldError(("scorers",), f"two are called '{name}'; pass a dict that names each")
        named[name] = scorer
    return named


def _lending(settings: Any, key: str, name: str) -> Any:
    if not (isinstance(settings, Mapping) and callable(function := settings.get(key))):
        return settings
    origin = function if hasattr(function, "__qualname__") else type(function)
    reference = f"{OBJECT}{origin.__module__}.{origin.__qualname__} as {key} {name}"
    lent_objects.set(lent_objects.get({}) | {reference: function})
    return {**settings, key: reference}


def _written(name: str, dataset: Any, path: Path) -> Any:
    if isinstance(dataset, str | Mapping) or not isinstance(dataset, Iterable):
        return dataset
    with path.open("wb") as file:
        for index, case in enumerate(dataset):
            with at("datasets", name, index):
                file.write(_encoded(case) + b"\n")
    return path


def _encodable(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError
