"""Checks that every name in a suite or a selection stands for something."""

from ...schemas.errors import FieldError, InputError, choices
from ...schemas.run import Selection
from ...schemas.suite import Suite


def check_references(suite: Suite) -> None:
    for index, gate in enumerate(suite.gates or ()):
        for field, name, known in (
            ("target", gate.target, suite.targets),
            ("dataset", gate.dataset, suite.datasets),
        ):
            if name is not None and name not in known:
                raise FieldError(
                    ("gates", index, field), f"there is no {field} '{name}'; {choices(name, known)}"
                )


def check_selection(suite: Suite, selection: Selection) -> None:
    for kind, names, known in (
        ("target", selection.targets, suite.targets),
        ("dataset", selection.datasets, suite.datasets),
    ):
        for name in names:
            if name not in known:
                raise InputError(f"--{kind}: the suite has no {kind} '{name}'; {choices(name, known)}")
