"""A case: one row of a dataset."""

from functools import cached_property
from typing import Any

from pydantic import ConfigDict, Field

from .base import Json, Model


class Case(Model):
    """Any field beyond these is kept, for templates, scorers and `recorded` targets."""

    model_config = ConfigDict(extra="allow")

    id: str
    input: str | list[Json] | Json | None = None
    """Text, chat messages in OpenAI's form, or an object that is shown as JSON."""
    expected: Any = None
    tags: list[str] = Field(default_factory=list)
    scorers: dict[str, Json] = Field(default_factory=dict)
    """Scorers for this case alone. One named like a scorer of the suite replaces it."""

    @cached_property
    def fields(self) -> Json:
        """What a template can use. A field that the row lacks is absent, not None."""
        fields: Json = {"id": self.id}
        if self.input is not None:
            fields["input"] = self.input
        if self.expected is not None:
            fields["expected"] = self.expected
        return {**fields, "tags": self.tags, **(self.model_extra or {})}
