"""Finds the class for a target or a scorer as a suite writes it."""

import pkgutil
from difflib import get_close_matches
from functools import cache
from importlib import import_module

from ..schemas.base import Json
from ..schemas.errors import FieldError, InputError, choices
from ..schemas.validation import validate
from .scorer import Scorer
from .targets.target import Target


@cache
def _import_all(*packages: str) -> None:
    """Defining a kind is all it takes to add one."""
    for name in packages:
        package = import_module(f".{name}", __package__)
        for module in pkgutil.iter_modules(package.__path__):
            import_module(f".{module.name}", package.__name__)


def scorer_kinds() -> dict[str, type[Scorer]]:
    _import_all("checks", "judges")
    return Scorer.kinds


def target_kinds() -> dict[str, type[Target]]:
    _import_all("targets")
    return Target.kinds


def make_scorer(settings: Json) -> Scorer:
    kind = settings.get("type")
    if not isinstance(kind, str) or kind not in scorer_kinds():
        problem = "this key is required" if kind is None else f"there is no scorer '{kind}'"
        raise FieldError(("type",), f"{problem}; {choices(str(kind), scorer_kinds())}")
    return validate(scorer_kinds()[kind], {key: value for key, value in settings.items() if key != "type"})


def make_target(settings: Json) -> Target:
    kinds = [kind for kind in target_kinds() if kind in settings]
    if len(kinds) != 1:
        meant = [kind for key in settings for kind in get_close_matches(key, target_kinds(), n=1)]
        hint = f"; did you mean '{meant[0]}'?" if meant and not kinds else ""
        raise InputError(f"a target needs exactly one of the keys {', '.join(sorted(target_kinds()))}{hint}")
    return validate(target_kinds()[kinds[0]], settings)
