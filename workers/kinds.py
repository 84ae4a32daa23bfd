"""Finds the class for a target or a scorer as a suite writes it."""

import re
from difflib import get_close_matches
from functools import cache
from importlib import import_module
from pathlib import Path

from ..schemas.base import Json
from ..schemas.errors import FieldError, InputError, choices
from ..schemas.validation import validate
from .scorer import Scorer
from .targets.target import Target

_DECLARATION = re.compile(rb'\n    kind = "(\w+)"')


@cache
def _homes(*packages: str) -> dict[str, str]:
    """Each kind's module. Declaring a kind is all it takes to add one, and a run imports only its own."""
    return {
        kind.decode(): f"{package.__name__}.{path.stem}"
        for package in (import_module(f".{name}", __package__) for name in packages)
        for folder in package.__path__
        for path in sorted(Path(folder).glob("*.py"))
        for kind in _DECLARATION.findall(path.read_bytes())
    }


def scorer_kind(kind: str) -> type[Scorer]:
    import_module(_homes("checks", "judges")[kind])
    return Scorer.kinds[kind]


def _target_kind(kind: str) -> type[Target]:
    import_module(_homes("targets")[kind])
    return Target.kinds[kind]


def scorer_kinds() -> dict[str, type[Scorer]]:
    return {kind: scorer_kind(kind) for kind in _homes("checks", "judges")}


def target_kinds() -> dict[str, type[Target]]:
    return {kind: _target_kind(kind) for kind in _homes("targets")}


def make_scorer(settings: Json) -> Scorer:
    kind, known = settings.get("type"), _homes("checks", "judges")
    if not isinstance(kind, str) or kind not in known:
        problem = "this key is required" if kind is None else f"there is no scorer '{kind}'"
        raise FieldError(("type",), f"{problem}; {choices(str(kind), known)}")
    return validate(scorer_kind(kind), {key: value for key, value in settings.items() if key != "type"})


def make_target(settings: Json) -> Target:
    known = _homes("targets")
    kinds = [kind for kind in known if kind in settings]
    if len(kinds) != 1:
        meant = [kind for key in settings for kind in get_close_matches(key, known, n=1)]
        hint = f"; did you mean '{meant[0]}'?" if meant and not kinds else ""
        raise InputError(f"a target needs exactly one of the keys {', '.join(sorted(known))}{hint}")
    return validate(_target_kind(kinds[0]), settings)
