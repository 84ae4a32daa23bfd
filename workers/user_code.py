"""Loads and calls the user's own Python functions."""

import asyncio
import concurrent.futures
import contextvars
import hashlib
import inspect
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from pydantic import AfterValidator

from ..schemas.errors import InputError, choices
from .permissions import Permissions


def _reference(text: str) -> str:
    file, _, name = text.rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        raise ValueError("should be written FILE.py:FUNCTION, with the file relative to the suite")
    return text


Reference = Annotated[str, AfterValidator(_reference)]
_modules: dict[tuple[Path, str], tuple[ModuleType, dict[str, str]]] = {}


class Code:
    """The user's files that one run executes."""

    def __init__(self, permissions: Permissions, expected: dict[str, str]) -> None:
        self.hashes: dict[str, str] = {}
        """Of each file that was loaded, and of the neighbours that it imports."""
        self._permissions = permissions
        self._expected = expected

    def function(self, reference: str) -> tuple[Callable[..., Any], dict[str, str]]:
        """The function, and the hashes of the files behind it."""
        file, _, name = reference.rpartition(":")
        module, hashes = self._module(file)
        function = getattr(module, name, None)
        if not callable(function):
            defined = [key for key, value in vars(module).items() if inspect.isfunction(value)]
            raise InputError(f"{file} has no function '{name}'; {choices(name, defined)}")
        if not self._permissions.trusted:  # else `checks.py:system` would run whatever the file imported
            origin = sys.modules.get(getattr(function, "__module__", ""))
            self._permissions.find_code(getattr(origin, "__file__", None) or f"<{name}>")
        self.hashes |= hashes
        return function, hashes

    def _module(self, file: str) -> tuple[ModuleType, dict[str, str]]:
        for path in self._permissions.find_code(file):
            source = path.read_bytes()
            own_hash = hashlib.sha256(source).hexdigest()
            if self._expected.get(file, own_hash) != own_hash:
                continue
            if (path, own_hash) not in _modules:
                _modules[path, own_hash] = _execute(path, source, own_hash)
            module, neighbours = _modules[path, own_hash]
            hashes = {file: own_hash} | {
                str(Path(file).parent / name): sha for name, sha in neighbours.items()
            }
            if all(self._expected.get(name, sha) == sha for name, sha in hashes.items()):
                return module, hashes
        raise InputError(f"{file}, or a file that it imports, is not the version that the run began with")


def _execute(path: Path, source: bytes, sha: str) -> tuple[ModuleType, dict[str, str]]:
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    module = ModuleType(f"evalfleet_user_{path.stem}_{sha[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    before = set(sys.modules)
    try:
        exec(compile(source, path, "exec"), vars(module))  # the very bytes that were hashed
    except (Exception, SystemExit) as error:
        raise InputError(f"{path.name} cannot be loaded: {describe(error)}") from None
    files = (getattr(sys.modules[name], "__file__", None) for name in set(sys.modules) - before)
    neighbours = {
        str(file.relative_to(path.parent)): hashlib.sha256(file.read_bytes()).hexdigest()
        for file in map(Path, filter(None, files))
        if file.is_relative_to(path.parent) and "site-packages" not in file.parts and file.is_file()
    }
    return module, neighbours


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


async def run_function(function: Callable[..., Any], *arguments: Any) -> Any:
    """Await an async function; give any other a thread of its own, so that it may block or hang."""
    if inspect.iscoroutinefunction(function):
        return await function(*arguments)
    done: concurrent.futures.Future[Any] = concurrent.futures.Future()
    done.set_running_or_notify_cancel()

    def work() -> None:
        try:
            done.set_result(function(*arguments))
        except BaseException as error:
            # Neither may cross into the event loop: one would end it, the other cannot be awaited.
            unsafe = not isinstance(error, Exception) or isinstance(error, StopIteration)
            done.set_exception(RuntimeError(describe(error)) if unsafe else error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    result = await asyncio.wrap_future(done)
    return await result if inspect.isawaitable(result) else result
