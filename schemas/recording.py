"""The lines of a file of recorded tool calls."""

from typing import Any, Self

from pydantic import Field, PositiveInt, model_validator

from .base import Json, Model

HEADER = {"format": "evalfleet-recordings", "version": 1}
"""The first line."""


class Recording(Model):
    case: str | None = Field(default=None, coerce_numbers_to_str=True)
    """The case's id. Without one, the line answers for any case."""
    tool: str
    arguments: Json = Field(default_factory=dict)
    call: PositiveInt | None = None
    """2 is the second time that the trial makes this very call. Without a number, any time."""
    result: Any = None
    error: str | None = None
    """The message of the exception that the tool raised."""
    raised: str | None = None
    """That exception's class, as MODULE:NAME."""

    @model_validator(mode="after")
    def _one_outcome(self) -> Self:
        if ("result" in self.model_fields_set) == (self.error is not None):
            raise ValueError("give either result or error")
        return self
