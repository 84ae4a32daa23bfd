"""promptfoo's tests, merged with `defaultTest` and with one value for each variable."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from jinja2 import TemplateError

from ...schemas.base import Json, as_text
from ...schemas.errors import InputError
from ...workers.templates import is_template, render
from ..datasets.files import read_text
from ..datasets.rows import read_rows
from .dialects import as_jinja
from .sheets import row_as_test
from .sources import FILE, Loss, Node, as_in_javascript, followed, matching, noting, read_data

_KEYS = ("description", "vars", "assert", "threshold", "options", "metadata")
_LACKING = ("provider", "providers", "prompts", "providerOutput", "assertScoringFunction")
_OPTIONS = ("prefix", "suffix", "provider", "disableVarExpansion", "disableDefaultAsserts", "runSerially")
_LACKING_OPTIONS = ("transform", "transformVars", "postprocess", "storeOutputAs", "repeat", "rubricPrompt")
_NOT_TEXT = re.compile(r"\.(py|[cm]?[jt]s|pdf|png|jpe?g|gif|webp|svg|mp[34]|wav)(:\w+)?$", re.IGNORECASE)
_MOST_COMBINATIONS = 100_000
_LONGEST_TEMPLATE = 100_000
_NESTING = 5


@dataclass
class Test:
    node: Node
    description: str = ""
    variables: Json = field(default_factory=dict[str, Any])
    assertions: list[Node] = field(default_factory=list[Node])
    threshold: float | None = None
    options: dict[str, Node] = field(default_factory=dict[str, Node])
    metadata: Json = field(default_factory=dict[str, Any])
    losses: list[Loss] = field(default_factory=list[Loss])

    def option(self, name: str) -> Any:
        return self.options[name].value if name in self.options else None


def read_tests(config: Node, folder: Path, losses: list[Loss]) -> Iterator[Test]:
    default = Test(config)
    with noting(losses, config["defaultTest"]):
        default = _over(default, followed(config["defaultTest"], folder), folder)
    bare = config["tests"].value in (None, []) and not config["scenarios"].value
    for node in [replace(config["tests"], value={})] if bare else _listed(config["tests"], folder, losses):
        yield from _expanded(_over(default, node, folder), folder)
    for scenario in _listed(config["scenarios"], folder, losses):
        losses += scenario.strays(("description", "config", "tests"))
        nodes = _listed(scenario["tests"], folder, losses) or [replace(scenario, value={})]
        for setting in _listed(scenario["config"], folder, losses):
            for node in nodes:
                yield from _expanded(_over(_over(default, setting, folder), node, folder), folder)


def _listed(listed: Node, folder: Path, losses: list[Loss], depth: int = 0) -> list[Node]:
    """The mappings in a list, and in the files that it names."""
    found: list[Node] = []
    for node in listed.items():
        with noting(losses, node):
            if not isinstance(node.value, str):
                if "path" in node.mapping():
                    raise InputError("tests made by a program are not imported; save them as YAML or CSV")
                found.append(node)
            elif "://" in node.value.removeprefix(FILE):
                raise InputError("nothing is downloaded; save these tests as a file and name that")
            elif depth > _NESTING:
                raise InputError("these files name each other in a circle")
            else:
                for path in matching(folder, node.value):
                    found += _in_file(path, losses, depth)
    return found


def _in_file(path: Path, losses: list[Loss], depth: int) -> list[Node]:
    if path.suffix.lower() in (".csv", ".xlsx"):
        return [Node(row_as_test(row), path, line=line) for line, row in read_rows(path)]
    if path.suffix.lower() == ".jsonl":
        return [Node(as_in_javascript(row), path, line=line) for line, row in read_rows(path)]
    return _listed(read_data(path), path.parent, losses, depth + 1)


def _over(below: Test, node: Node, folder: Path) -> Test:
    test = replace(below, node=node, losses=[*below.losses, *node.strays(_KEYS, _LACKING)])
    test.description = as_text(node["description"].value or below.description)
    with noting(test.losses, node):
        test.threshold = node["threshold"].number(below.threshold)
        test.metadata = below.metadata | node["metadata"].mapping()
    with noting(test.losses, node["options"]):
        test.options = below.options | node["options"].entries()
        test.losses += node["options"].strays(_OPTIONS, _LACKING_OPTIONS)
    with noting(test.losses, node["vars"]):
        for part in node["vars"].items():
            if isinstance(part.value, str):
                part = read_data(part.file.parent / part.value.removeprefix(FILE))
            test.variables = test.variables | part.mapping()
    test.assertions = [] if test.option("disableDefaultAsserts") is True else [*below.assertions]
    for entry in node["assert"].items():
        with noting(test.losses, entry):
            test.assertions += followed(entry, folder).items()
    return test


def _expanded(test: Test, folder: Path) -> Iterator[Test]:
    choices: dict[str, list[Any]] = {}
    for name, value in test.variables.items():
        choices[name] = [""]
        with noting(test.losses, test.node):
            choices[name] = _values(value, folder, expand=not test.option("disableVarExpansion"))
    if prod(map(len, choices.values())) > _MOST_COMBINATIONS:
        raise InputError(
            str(test.node.loss(f"its lists make over {_MOST_COMBINATIONS:,} tests; shorten them"))
        )
    for values in product(*choices.values()):
        variables = _resolved(dict(zip(choices, values, strict=True)))
        yield replace(test, variables=variables, losses=[*test.losses])


def _values(value: Any, folder: Path, *, expand: bool) -> list[Any]:
    if expand and isinstance(value, list) and value and isinstance(value[0], str):
        return [one for item in value for one in _values(item, folder, expand=False)]
    if not isinstance(value, str):
        return ["" if value is None else value]
    if value.startswith("package:") or (value.startswith(FILE) and _NOT_TEXT.search(value)):
        raise InputError("a variable comes from code or from a file that is not text; write its value")
    if not value.startswith(FILE):
        return [value.removesuffix("\n")]
    return [
        as_text(read_data(path).value) if path.suffix in (".yaml", ".yml") else read_text(path).strip()
        for path in matching(folder, value)
    ]


def _resolved(variables: Json) -> Json:
    """A variable may use others. evalfleet never renders a case's text, so that is done here."""
    for _ in range(_NESTING):
        before = dict(variables)
        for name, value in before.items():
            if isinstance(value, str) and is_template(value) and len(value) < _LONGEST_TEMPLATE:
                with suppress(InputError, TemplateError):  # promptfoo too leaves it as it is
                    variables[name] = render(as_jinja(value, {}), before)
        if variables == before:
            break
    return variables
