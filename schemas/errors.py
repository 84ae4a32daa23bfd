"""The ways in which work can go wrong, by who has to act."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

Location = tuple[str | int, ...]
_API_KEY = re.compile(r"(?<![A-Za-z0-9])(?:sk-|gsk_|xai-|hf_|AIza)(?=[\w-]*[A-Za-z0-9]{12})[\w-]{16,}")


class InputError(Exception):
    """A mistake in a suite, a dataset or an option. Exit code 2."""

    def __str__(self) -> str:
        """The mistake may be a key pasted in the wrong place, and errors end up in CI logs."""
        return _API_KEY.sub("[key]", super().__str__())


class FieldError(InputError):
    """A mistake at a known place in a document. Whoever read the file adds its name and line."""

    def __init__(self, location: Location, problem: str) -> None:
        super().__init__(f"{'.'.join(map(str, location))}: {problem}" if location else problem)
        self.location = location
        self.problem = problem


class RunStopped(Exception):
    """Going on is pointless or forbidden: no quota, a wrong key, a spent budget. Exit code 3."""

    transient = True


class CallFailed(Exception):
    """One call gave no usable answer. It makes an error, never a pass or a fail."""

    def __init__(self, message: str, *, transient: bool = False) -> None:
        super().__init__(message)
        self.transient = transient


def choices(wrong: str, valid: Iterable[str]) -> str:
    """The fix for a name that does not exist."""
    names = sorted(valid)
    if close := get_close_matches(wrong, names, n=1):
        return f"did you mean '{close[0]}'?"
    return f"choose from: {', '.join(names)}" if names else "none is defined"
