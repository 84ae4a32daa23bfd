"""Whether an answer agrees with a reference."""

from typing import Any

from ...schemas.case import Case
from ...schemas.trial import Output, Score
from ..checks.values import required
from ..templates import Value
from .forms import mark_form
from .judged import Judged, shown_output
from .question import Question

_VALUES = {"correct": 1.0, "incomplete": 0.5, "incorrect": 0.0}
_TASK = """\
Decide whether the output answers the input as the reference does. Take the reference as true.
Wording, format and extra detail do not matter. Give the reason, and then the verdict:
correct = it has all that the input asks for from the reference, and contradicts none of it;
incomplete = it contradicts nothing, but leaves part of that out;
incorrect = it contradicts the reference, hedges between answers, or gives no answer."""


class Correctness(Judged):
    """Passes when the answer is complete and contradicts nothing in the reference."""

    kind = "correctness"
    value: Value = "{{ expected }}"
    """The reference."""

    def expectation(self, case: Case) -> Any:
        super().expectation(case)
        return required(self.value, case)

    def question(self, case: Case, output: Output) -> Question:
        material = {"input": case.input, "reference": self.expectation(case)} | shown_output(output)
        return Question(_TASK, material, mark_form(tuple(_VALUES), "verdict"), _grade)


def _grade(answer: Any) -> Score:
    return Score.of(
        answer.verdict == "correct", f"{answer.verdict}: {answer.reason}", _VALUES[answer.verdict]
    )
