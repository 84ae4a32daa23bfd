"""Python assertions: those in files stay there, and the others are gathered in one module."""

import ast
import os
import re
import textwrap
from pathlib import Path

from ...schemas.errors import InputError
from ..datasets.files import read_text
from .sources import FILE

_CONTEXT_KEY = re.compile(r"""\bcontext\s*(?:\[|\.get\()\s*["'](\w+)""")


class Scripts:
    def __init__(self, folder: Path, module: Path) -> None:
        self.module = module
        self._folder = folder
        self._bodies: dict[str, str] = {}

    def reference(self, code: str) -> str:
        """As a suite names the function. None of the code is run."""
        if code.startswith(FILE):
            file, _, name = code.removeprefix(FILE).partition(":")
            _check(read_text(self._folder / file))
            relative = os.path.relpath((self._folder / file).resolve(), self.module.parent.resolve())
            return f"{Path(relative).as_posix()}:{name or 'get_assert'}"
        body = textwrap.indent(code.rstrip() if "\n" in code else f"return {code.strip()}", "    ")
        _check(f"def check(output, context):\n{body}")
        return f"{self.module.name}:{self._bodies.setdefault(body, f'check_{len(self._bodies) + 1}')}"

    def source(self) -> str:
        functions = [f"def {name}(output, context):\n{body}\n" for body, name in self._bodies.items()]
        used = [name for name in ("json", "math") if any(f"{name}." in body for body in self._bodies)]
        imports = ["".join(f"import {name}\n" for name in used)] if used else []
        return "\n\n".join([*imports, *functions])


def _check(source: str) -> None:
    try:
        ast.parse(source)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"this is not valid Python ({getattr(error, 'msg', error)})") from None
    if lacking := [key for key in _CONTEXT_KEY.findall(source) if key not in ("vars", "config")]:
        raise InputError(f"the code reads context['{lacking[0]}'], and only vars and config are there")
