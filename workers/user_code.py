"""Finds the user's files and functions, and makes sure that they are the run's own versions."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from pydantic import AfterValidator

from ..schemas.errors import InputError, choices
from .masking import Mask
from .permissions import Permissions
from .tools.context import enter_user_code
from .user_modules import load, loading, neighbours_of, notice_edit
from .user_threads import describe

OBJECT, LOADED = "<object>:", "<loaded>:"
"""How references begin that name no file: to an object passed from Python, and from a run file."""
LOADED_FOLDER = Path("/dev/null/loaded")
"""Stands for the suite's folder in a run that came from a file. Nothing can be created there."""
lent_objects: ContextVar[dict[str, Callable[..., Any]]] = ContextVar("evalfleet_objects")
"""By reference, for the run that is being prepared in this context."""


def refuse_loaded(folder: Path) -> None:
    if folder == LOADED_FOLDER:
        raise InputError(
            "this run came from a file, so its own suite is never run; "
            "use it as a baseline, or score it with `evalfleet rescore RUN --suite SUITE`"
        )


def _reference(text: str) -> str:
    file, _, name = text.rpartition(":")
    if not (text.startswith((OBJECT, LOADED)) or (file.endswith(".py") and name.isidentifier())):
        raise ValueError("should be written FILE.py:FUNCTION, with the file relative to the suite")
    return text


Reference = Annotated[str, AfterValidator(_reference)]


class Code:
    """The user's files that one run depends on."""

    def __init__(self, permissions: Permissions, expected: dict[str, str]) -> None:
        for folder in permissions.code_folders:  # every way of running a suite comes through here
            refuse_loaded(folder)
        self._objects = lent_objects.get({})
        self.hashes: dict[str, str] = {}
        """Of each file that was asked for, and of the neighbours that it imports."""
        self.expected = expected
        """Those that the run began with. Empty while it begins."""
        self._permissions = permissions

    def file(self, name: str) -> Path:
        """A file that must be the same wherever the run's work is done."""
        for path in self._permissions.find_code(name):
            if self._agree(hashes := {name: _hash(path)}):
                self.hashes |= hashes
                with loading:
                    notice_edit(path, hashes[name])
                return path
        raise InputError(f"{name} is not the version that the run began with")

    def function(self, reference: str) -> tuple[Callable[..., Any], dict[str, str]]:
        """The function, and the hashes of the files behind it. A class stands for an instance of it."""
        if reference.startswith(LOADED):
            raise InputError("a case's own scorers are never run from a run file; run the suite itself")
        if reference.startswith(OBJECT):
            if reference not in self._objects:
                raise InputError("this was an object passed from Python; run the suite from there again")
            return _instance(self._objects[reference]), {}
        file, _, name = reference.rpartition(":")
        with loading:
            module, hashes = self._module(file)
        function = getattr(module, name, None)
        if not callable(function):
            defined = [key for key, value in vars(module).items() if inspect.isfunction(value)]
            raise InputError(f"{file} has no function '{name}'; {choices(name, defined)}")
        if not self._permissions.trusted:  # else `checks.py:system` would run whatever the file imported
            origin = sys.modules.get(getattr(function, "__module__", ""))
            self._permissions.find_code(getattr(origin, "__file__", None) or f"<{name}>")
        self.hashes |= hashes
        return _instance(function), hashes

    def _module(self, file: str) -> tuple[ModuleType, dict[str, str]]:
        for path in self._permissions.find_code(file):
            source = path.read_bytes()
            neighbours = {found: _hash(found) for found in neighbours_of(path)}
            hashes = {file: hashlib.sha256(source).hexdigest()} | {
                str(Path(file).parent / found.relative_to(path.parent)): sha
                for found, sha in neighbours.items()
            }
            if self._agree(hashes):
                return load(path, source, file, neighbours), hashes
        raise InputError(f"{file}, or a file that it imports, is not the version that the run began with")

    def _agree(self, hashes: dict[str, str]) -> bool:
        return all(self.expected.get(name, sha) == sha for name, sha in hashes.items())


def _instance(function: Callable[..., Any]) -> Any:
    if not inspect.isclass(function):
        return function
    if not any("__call__" in vars(base) for base in function.__mro__):
        raise InputError(f"the class {function.__name__} needs a __call__ method")
    enter_user_code()
    try:
        return function()
    except (Exception, SystemExit) as error:
        fix = "give its parameters defaults, or name an instance of it"
        raise InputError(f"{function.__name__}() raised {Mask()(describe(error))}; {fix}") from None


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
