"""Evaluate LLM applications.

Applications import this in production, for `tool`, so every name is loaded when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .pipeline.library.asserting import assert_passed
    from .pipeline.library.results import RunResult, ScoreResult
    from .pipeline.library.running import run, run_async
    from .pipeline.library.scoring import score, score_async
    from .schemas.errors import InputError, RunStopped
    from .workers.tools.decorator import tool

__all__ = [
    "InputError",
    "RunResult",
    "RunStopped",
    "ScoreResult",
    "assert_passed",
    "run",
    "run_async",
    "score",
    "score_async",
    "tool",
]
_HOMES = {
    ".pipeline.library.asserting": ("assert_passed",),
    ".pipeline.library.results": ("RunResult", "ScoreResult"),
    ".pipeline.library.running": ("run", "run_async"),
    ".pipeline.library.scoring": ("score", "score_async"),
    ".schemas.errors": ("InputError", "RunStopped"),
    ".workers.tools.decorator": ("tool",),
}

if not TYPE_CHECKING:  # or a type checker would accept any misspelled name

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(module, __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
