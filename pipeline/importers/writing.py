"""The files of an imported suite: readable, with no key in them, and never in place of others."""

import re
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import yaml

from ...schemas.errors import InputError
from ...workers.privacy.patterns import find_secrets

_REMOVED = "[key removed]"
_ODD_SPACE = re.compile("[\x85\xa0\u2028\u2029\u3000]")
_SHORTEST_KEY = 8  # anything shorter is a placeholder, such as "none"


def without_keys(value: Any, known: Collection[str]) -> Any:
    """`known` are the values that stood where a key belongs. Others are told by their form."""
    if isinstance(value, dict):
        return {without_keys(key, known): without_keys(item, known) for key, item in value.items()}
    if isinstance(value, list):
        return [without_keys(item, known) for item in value]
    if not isinstance(value, str) or len(value) < _SHORTEST_KEY:
        return value
    found = [value[span.start : span.end] for span in find_secrets(value)]
    # "The password is swordfish" is a test's own text: only a key is still a secret by itself.
    keys = [text for text in found if any(find_secrets(text))]
    for key in sorted([*keys, *known], key=len, reverse=True):
        value = value.replace(key, _REMOVED) if len(key) >= _SHORTEST_KEY else value
    return value


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: Any, text: str) -> Any:
    # A block that keeps empty lines at its end would also take the one between two cases.
    quoted = text == "\n" or text.endswith("\n\n") or _ODD_SPACE.search(text)
    style = '"' if quoted else "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _mapping(dumper: Any, mapping: dict[str, Any]) -> Any:
    """A short scorer or gate reads best on one line."""
    short = (
        mapping.keys() & {"type", "min_pass_rate"}
        and len(shown := repr(mapping)) < 100
        and "\\n" not in shown
    )
    return dumper.represent_mapping("tag:yaml.org,2002:map", mapping, flow_style=bool(short))


_Dumper.add_representer(str, _text)
_Dumper.add_representer(dict, _mapping)


def as_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


def write_new(files: dict[Path, str]) -> None:
    """All of them or none."""
    with ExitStack() as undo:
        for path, text in files.items():
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("x", encoding="utf-8", newline="\n") as stream:
                    undo.callback(path.unlink)
                    stream.write(text)
            except OSError as error:
                cause = "is already there" if path.exists() else f"cannot be written ({error.strerror})"
                raise InputError(f"{path} {cause}; give another --out") from None
        undo.pop_all()
