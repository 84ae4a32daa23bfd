"""Runs the user's files as modules, in a process that outlives edits and serves many projects."""

import ast
import importlib
import re
import sys
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType

from ..schemas.errors import InputError
from .masking import Mask
from .tools.context import enter_user_code
from .tools.decorator import marked
from .user_threads import describe

importing: ContextVar[bool] = ContextVar("evalfleet_importing", default=False)
"""In the top level of a file that a suite names."""
_modules: dict[object, ModuleType] = {}
_importable: dict[str, tuple[Path, str]] = {}
"""The user's modules that may be in `sys.modules`, with the file and the hash behind each."""
_folders: set[str] = set()
_data_hashes: dict[Path, str] = {}
loading = threading.RLock()
"""All of these, `sys.path` and `sys.modules` are shared by the runs in a process."""


def load(path: Path, source: bytes, name: str, neighbours: dict[Path, str]) -> ModuleType:
    """`neighbours` has the hash of each file that it imports. The same versions run only once."""
    displaced = _make_importable(path.parent, neighbours)
    known = _modules.get(key := (path, name, source, frozenset(neighbours.items())))
    # Another project's file of the same name takes this one's place, and that of its tools.
    if displaced or known is None or sys.modules.get(known.__name__) is not known:
        _modules[key] = _execute(path, source, name)
    return _modules[key]


def notice_edit(path: Path, sha: str) -> None:
    """Code that is already loaded may have read the old file, such as a prompt, as it was imported."""
    if path.suffix != ".py" and _data_hashes.setdefault(path, sha) != sha:
        _data_hashes[path] = sha
        _modules.clear()
        _importable.update({name: (file, "") for name, (file, _) in _importable.items()})


def neighbours_of(entry: Path) -> list[Path]:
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
    """Each project may have a `tools.py`. Returns whether other modules had these names."""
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
