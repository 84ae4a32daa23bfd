"""Outputs that are already in the dataset."""

from ...schemas.base import as_text
from ...schemas.case import Case
from ...schemas.errors import InputError, choices
from ...schemas.messages import final_answer, is_conversation
from ...schemas.trial import Output
from ..calls.caller import Caller
from .target import Target


class Recorded(Target):
    kind = "recorded"
    recorded: str
    """The field that holds text, or chat messages in OpenAI's form."""

    @property
    def output_fields(self) -> set[str]:
        return {self.recorded}

    def request(self, case: Case) -> Output:
        if self.recorded not in case.fields:
            raise InputError(
                f"this case has no field '{self.recorded}'; {choices(self.recorded, case.fields)}"
            )
        value = case.fields[self.recorded]
        if value is None:
            return Output(error="no output was recorded")
        if not is_conversation(value):
            return Output(text=as_text(value))
        try:
            return Output(text=final_answer(value), messages=value)
        except (LookupError, TypeError):
            raise InputError(f"'{self.recorded}' should hold chat messages in OpenAI's form") from None

    async def answer(self, case: Case, name: str, repeat: int, caller: Caller) -> Output:
        return self.request(case)
