"""G-Eval's steps, kept in a file beside the suite so that they can be reviewed and stay fixed."""

from pathlib import Path

from pydantic import Field

from ...schemas.base import Model
from ...schemas.errors import FieldError, InputError
from ...schemas.suite import Suite
from ...schemas.validation import validate
from ..datasets.yaml_file import read_yaml

_HEADER = (
    "# Written by a model, through `evalfleet steps`. Review and edit the steps, and commit this file.\n"
)


class Saved(Model):
    criterion: str
    """That the steps were written for. Once the suite's differs, they no longer count."""
    steps: list[str] = Field(min_length=1)


class _Document(Model):
    scorers: dict[str, Saved] = Field(default_factory=dict)


class StepsFile:
    def __init__(self, suite_path: Path) -> None:
        self.path = suite_path.with_suffix(".steps.yaml")
        self.saved: dict[str, Saved] = {}
        if self.path.exists():
            document = read_yaml(self.path)
            try:
                self.saved = validate(_Document, document.data or {}).scorers
            except FieldError as error:
                raise InputError(f"{self.path}:{document.line_of(error.location)}: {error}") from None

    def fill_in(self, suite: Suite) -> None:
        for name in without_steps(suite):
            settings, saved = suite.scorers[name], self.saved.get(name)
            if saved and saved.criterion == settings.get("criterion"):
                settings["steps"] = saved.steps

    def save(self, name: str, saved: Saved) -> None:
        import yaml

        self.saved[name] = saved
        plain = _Document(scorers=self.saved).model_dump()
        text = _HEADER + yaml.safe_dump(plain, sort_keys=False, allow_unicode=True, width=110)
        (draft := self.path.with_suffix(".tmp")).write_text(text, encoding="utf-8")
        draft.replace(self.path)


def without_steps(suite: Suite) -> list[str]:
    return [
        name for name, item in suite.scorers.items() if item.get("type") == "geval" and not item.get("steps")
    ]
