"""Slips that leave a suite well formed, but would waste a run or give a secret away."""

import re
from pathlib import Path
from typing import Any

from ...schemas.base import Json
from ...schemas.errors import FieldError, InputError, Location, choices
from ...schemas.models import APIS
from ...schemas.suite import Suite
from ...workers.templates import fields_used, strings_in

_FILE_NAME = re.compile(r"[\w ./-]{1,200}\.\w{1,6}")
_SINGLE_BRACES = re.compile(r"(?<!\{)\{ *([^\W\d]\w*) *\}")
_SECRET_PARAMS = re.compile(r"(x-)?api[-_]?key|authorization|(extra_|default_)?headers", re.IGNORECASE)


def check_slips(suite: Suite, written: Json) -> None:
    _refuse_secrets((), written)
    _refuse_unused_models(suite)
    for name, target in suite.targets.items():
        _refuse_single_braces(name, target)


def refuse_file_name(text: Any, folder: Path) -> None:
    """Otherwise the file's name would be sent to the model, as the whole prompt."""
    if isinstance(text, str):
        name = text.removeprefix("file://")
        if name != text or (_FILE_NAME.fullmatch(name) and name.isascii() and (folder / name).is_file()):
            raise InputError(f"this is a file's name; to use what it holds, write {{file: {name}}}")


def _refuse_unused_models(suite: Suite) -> None:
    """A misspelled name would lose the model's limits, and send its calls to the default server."""
    mentioned = set(strings_in([suite.targets, suite.scorers, suite.judges.model_dump()]))
    for name in suite.models:
        if name not in mentioned:
            used = [text for text in mentioned if text.partition(":")[0] in APIS and ":" in text]
            fix = choices(name, used) if used else "remove it"
            raise FieldError(("models", name), f"no target, judge or scorer uses this model; {fix}")


def _refuse_secrets(location: Location, value: Any) -> None:
    if isinstance(value, list | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if location[-1:] != ("params",):
                _refuse_secrets((*location, key), item)
            elif _SECRET_PARAMS.fullmatch(str(key)):
                fix = "remove it, and name the variable that holds a key in `models`, as api_key_env"
                raise FieldError(
                    (*location, key), f"params are stored, and sent as the request's body; {fix}"
                )


def _refuse_single_braces(name: str, target: Json) -> None:
    if "model" in target and not fields_used(target):
        for key in ("prompt", "messages"):
            for found in filter(None, map(_SINGLE_BRACES.search, strings_in(target.get(key)))):
                problem = f"every case would get the same prompt; write {found[0]} as {{{{ {found[1]} }}}}"
                raise FieldError(("targets", name, key), problem)
