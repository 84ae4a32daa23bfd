"""What a process lets a suite do: where keys may go and whose code may run."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from ..schemas.errors import InputError


def endpoint_setting(text: str) -> tuple[str, str | None]:
    """`URL` or `URL=VARIABLE`. Each parameter in the URL's query keeps its own first `=`."""
    url = re.match(r"[^?=]*(\?([^&]*&)*[^=]*=?[^=]*)?", text)
    assert url  # every part is optional
    return url[0].rstrip("/"), text[url.end() + 1 :] or None


@dataclass(frozen=True)
class Permissions:
    """A worker's come from its own command line, never from a message."""

    code_folders: tuple[Path, ...] = ()
    endpoints: frozenset[tuple[str, str | None]] = frozenset()
    """Pairs of a URL and a variable whose value may be sent there."""
    commands: frozenset[str] = frozenset()
    """Whole command lines."""
    trusted: bool = False
    """The suite is the user's own, run on their own machine: anything goes."""
    recording: bool = False
    """Tools with no recording run, and are recorded. Only `evalfleet record` allows it, never a suite."""

    @classmethod
    def own(cls, folder: Path) -> "Permissions":
        return cls(code_folders=(folder,), trusted=True)

    def check_endpoint(self, url: str, variable: str | None) -> None:
        if self.trusted or any(url == allowed and variable in (None, key) for allowed, key in self.endpoints):
            return
        setting = f"{url}={variable}" if variable else url
        raise InputError(f"this worker may not call {url} that way; start it with --allow-endpoint {setting}")

    def check_command(self, words: list[str]) -> None:
        if not self.trusted and words not in map(shlex.split, self.commands):
            line = shlex.quote(shlex.join(words))
            raise InputError(f"this worker may not run that command; start it with --allow-command {line}")

    def find_code(self, name: str) -> list[Path]:
        """The files called `name` that may be run."""
        paths = [(folder.resolve(), (folder / name).resolve()) for folder in self.code_folders]
        found = [
            path for root, path in paths if path.is_file() and (self.trusted or path.is_relative_to(root))
        ]
        if not found and self.trusted:
            raise InputError(f"there is no file {self.code_folders[0] / name}")
        if not found:
            raise InputError(
                f"this worker may not run {name}; start it with --allow-code FOLDER, holding that file"
            )
        return found
