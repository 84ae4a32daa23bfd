"""Where a suite's cases come from."""

from typing import Any

from pydantic import Field, model_validator

from .base import Model


class Dataset(Model):
    path: str
    """Relative to the suite. The ending gives the format."""
    columns: dict[str, str] = Field(default_factory=dict)
    """The file's name for a field, as in `{input: question}`."""
    encoding: str = "utf-8"

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value
