"""Outputs that are already in the dataset."""

from contextlib import suppress
from typing import Any

import orjson

from ...schemas.case import Case
from ...schemas.errors import InputError, choices
from ...schemas.models import Price
from ...schemas.traces import is_trace, read_trace
from ...schemas.trial import Output
from ..calls.caller import Caller
from .target import Target
from .usage import reply_of


class Recorded(Target):
    kind = "recorded"
    recorded: str
    """The field that holds text or a trace."""
    price: Price | None = None
    """Of the tokens in a trace's usage."""

    @property
    def output_fields(self) -> set[str]:
        return {self.recorded}

    def request(self, case: Case) -> Output:
        if self.recorded not in case.fields:
            raise InputError(
                f"this case has no field '{self.recorded}'; {choices(self.recorded, case.fields)}"
            )
        value = _trace_in_cell(case.fields[self.recorded])
        if value is None:
            return Output(error="no output was recorded")
        if isinstance(value, str):
            return Output(text=value)
        try:
            output = Output.of(reply_of(read_trace(value), self.price))
        except ValueError as error:
            raise InputError(f"the trace in '{self.recorded}' cannot be read: {error}") from None
        output.latency_s = None
        return output

    async def answer(self, case: Case, name: str, repeat: int, caller: Caller) -> Output:
        return self.request(case)


def _trace_in_cell(value: Any) -> Any:
    """Any other JSON in a text is the answer, to the letter."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(orjson.JSONDecodeError):
            parsed = orjson.loads(value)
            if is_trace(parsed):
                return parsed
    return value
