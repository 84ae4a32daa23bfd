"""The place of a check that has yet to be written."""

from pydantic import Field

from ...schemas.trial import Output, Score
from ..scorer import Check


class Todo(Check):
    """Always an error, so that its cases cannot pass until it is replaced."""

    kind = "todo"
    reason: str = Field(min_length=1)

    def check(self, output: Output, expected: None) -> Score:
        return Score(status="error", reason=f"still to do: {self.reason}")
