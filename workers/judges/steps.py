"""An agent's trace, as the judged metrics show it."""

from abc import abstractmethod
from collections import defaultdict

from pydantic import Field

from ...schemas.base import Json
from ...schemas.case import Case
from ...schemas.trial import Output, Score
from ..checks.json_values import json_or_text
from ..checks.trace import MadeCall, calls_in, content_of
from .question import Question
from .shares import Share, skipped


class OnTrace(Share):
    error_prefix: str | None = Field(default=None, min_length=1)
    """A result that starts with this is a failure, as is one marked `is_error`."""

    @abstractmethod
    def about(
        self, calls: list[MadeCall], steps: list[Json], case: Case, output: Output
    ) -> Question | Score: ...

    def question(self, case: Case, output: Output) -> Question | Score:
        if output.messages is None:
            return skipped("the output has no trace")
        calls = calls_in(output, self.error_prefix)
        return self.about(calls, _steps(output.messages, calls, output.text), case, output)


def _steps(messages: list[Json], calls: list[MadeCall], answer: str) -> list[Json]:
    """Each call beside its result, with no ids, which would defeat the cache, and without the final answer."""
    made_at: defaultdict[int, list[Json]] = defaultdict(list)
    for number, call in enumerate(calls, 1):
        outcome = {"error" if call.failed else "result": json_or_text(call.result)}
        made_at[call.step].append({"call": number, "tool": call.name, "arguments": call.arguments} | outcome)
    steps: list[Json] = []
    for position, message in enumerate(messages):
        if message["role"] != "tool" and (text := content_of(message)):
            steps.append({message["role"]: text})
        steps += made_at[position]
    return steps[:-1] if steps[-1:] == [{"assistant": answer}] else steps
