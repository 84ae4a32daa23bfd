"""Loads and calls the user's own Python functions."""

import ast
import hashlib
import importlib
import inspect
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from pydantic import AfterValidator

from ..schemas.errors import InputError, choices
from .masking import Mask
from .permissions import Permissions
from .tools.context import enter_user_code
from .tools.decorator import marked
from .user_threads import describe

OBJECT, LOADED = "<object>:", "<loaded>:"
"""How references begin that name no file: to an object passed from Python, and from a run file."""
LOADED_FOLDER = Path("/dev/null/loaded")
"""Stands for the suite's folder in a run that came from a file. Nothing can be created there."""
lent_objects: ContextVar[dict[str, Callable[..., Any]]] = ContextVar("evalfleet_objects")
"""By reference, for the run that is being prepared in this context."""
importing: ContextVar[bool] = ContextVar("evalfleet_importing", default=False)
"""In the top level of a file that a suite names."""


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
_modules: dict[tuple[Path, frozenset[tuple[str, str]]], ModuleType] = {}
_importable: dict[str, tuple[Path, str]] = {}
"""The user's modules that may be in `sys.modules`, with the file and the hash behind each."""
_folders: set[str] = set()
_data_hashes: dict[Path, str] = {}
loading = threading.RLock()
"""All of these, `sys.path` and `sys.modules` are shared by the runs in a process."""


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
                    _notice_edit(path, hashes[name])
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
            neighbours = {found: _hash(found) for found in _neighbours(path)}
            hashes = {file: hashlib.sha256(source).hexdigest()} | {
                str(Path(file).parent / found.relative_to(path.parent)): sha
                for found, sha in neighbours.items()
            }
            if self._agree(hashes):
                displaced = _make_importable(path.parent, neighbours)
                known = _modules.get(key := (path, frozenset(hashes.items())))
                # Another project's file of the same name takes this one's place, and that of its tools.
                if displaced or known is None or sys.modules.get(known.__name__) is not known:
                    _modules[key] = _execute(path, source, file)
                return _modules[key], hashes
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


def _notice_edit(path: Path, sha: str) -> None:
    """Code that is already loaded may have read the old file, such as a prompt, as it was imported."""
    if path.suffix != ".py" and _data_hashes.setdefault(path, sha) != sha:
        _data_hashes[path] = sha
        _modules.clear()
        _importable.update({name: (file, "") for name, (file, _) in _importable.items()})


def _neighbours(entry: Path) -> list[Path]:
    """Found in the source, so that imports inside functions count and nothing runs unchecked."""
    found = [entry]
    for path in found:
        for stem in _imports(path, entry.parent):
            for file in (stem.parent / f"{stem.name}.py", stem / "__init__.py"):
                if file not in found and file.is_relative_to(entry.parent) and file.is_file():
                    found.append(file)
    return found[1:]


def _imports(path: Path, folder: Path) -> Iterator[Path]:
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):  # running it will say so
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
            base = path.parents[min(level, len(path.parents)) - 1] if level else folder
            for alias in node.names:
                steps = f"{package}.{alias.name}".strip(".").split(".")
                yield from (base.joinpath(*steps[: count + 1]) for count in range(len(steps)))


def _make_importable(folder: Path, neighbours: dict[Path, str]) -> bool:
    """A worker outlives edits and serves many projects, each of which may have a `tools.py`.

    Returns whether other modules had these names.
    """
    named = {
        ".".join(path.relative_to(folder).with_suffix("").parts).removesuffix(".__init__"): (path, sha)
        for path, sha in neighbours.items()
    }
    if displaced := any(_importable.get(name, origin) != origin for name, origin in named.items()):
        roots = {name.partition(".")[0] for name in named}
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__file__", None)
            ours = name in _importable and file == str(_importable[name][0])
            if name.partition(".")[0] in roots and (ours or (file is None and hasattr(module, "__path__"))):
                del sys.modules[name]
    _importable.update(named)
    # Behind the installed packages, and ahead of other projects.
    others = [entry for entry in sys.path if entry in _folders and entry != str(folder)]
    sys.path[:] = [*(entry for entry in sys.path if entry not in _folders), str(folder), *others]
    _folders.add(str(folder))
    importlib.invalidate_caches()
    return displaced


def _execute(path: Path, source: bytes, name: str) -> ModuleType:
    # Recordings name exception classes by their module, so its name must outlast edits.
    module = ModuleType("evalfleet_user_" + re.sub(r"\W", "_", name.removesuffix(".py")))
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    for key in [key for key in marked if key[0] == module.__name__]:  # the tools of an earlier version
        del marked[key]
    enter_user_code()
    token = importing.set(True)
    try:
        exec(compile(source, path, "exec"), vars(module))  # the very bytes that were hashed
    except (Exception, SystemExit) as error:
        raise InputError(f"{path.name} cannot be loaded: {Mask()(describe(error))}") from None
    finally:
        importing.reset(token)
    return module
