"""Where a suite's cases come from."""

from typing import Any, Self

from pydantic import Field, model_validator

from .base import Model
from .case import Case
from .sampling import Sampling

_MARKS_OF_A_SAMPLE = frozenset(("weight", "stratum", "masked"))


class Dataset(Model):
    path: str = ""
    """Relative to the suite. The ending gives the format."""
    columns: dict[str, str] = Field(default_factory=dict)
    """The file's name for a field, as in `{input: question}`."""
    encoding: str = "utf-8"
    sample: Sampling | None = None
    """In place of a file: a masked sample of production logs, drawn when a run starts."""

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.path) == bool(self.sample):
            raise ValueError("give either `path`, a file of cases, or `sample`, to draw them from logs")
        if self.sample and (self.columns or self.encoding != "utf-8"):
            raise ValueError("the logs' `columns` and `encoding` go inside `sample`; move them there")
        return self


def is_sampled(case: Case) -> bool:
    return (case.model_extra or {}).keys() >= _MARKS_OF_A_SAMPLE


def lacks_reference(case: Case) -> bool:
    """A sampled or promoted case has no right answer, until someone gives it one."""
    if not (is_sampled(case) or isinstance((case.model_extra or {}).get("promoted"), dict)):
        return False
    return not any(
        name.startswith("expected") and value not in (None, "") for name, value in case.fields.items()
    )
