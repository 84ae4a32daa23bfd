"""Judges retrieval and generation apart. Each judge sees only what its question is about."""

from abc import abstractmethod
from statistics import fmean
from typing import Any, Literal

from pydantic import Field

from ...schemas.base import Model
from ...schemas.case import Case
from ...schemas.trial import Output, Score
from ..checks.reasons import quoted
from ..checks.retrieval import no_context, retrieved
from ..checks.values import required
from ..templates import Value
from .question import Question
from .shares import CREDIT, Degree, Numbered, Share, YesNo, in_turn, numbered, one_for_each, skipped

_CLAIMS = """\
Split the {source} into its factual claims, each a short sentence that stands alone, in the {source}'s language. \
Leave out greetings, questions, apologies and admissions of not knowing; if nothing is left, give an empty list.
Check each claim against the context section alone, not your own knowledge: supported if the context states it \
or it follows directly, contradicted if the context says otherwise, else unsupported. \
Numbers, dates, names and conditions must agree."""


class Claim(Model):
    claim: str
    reason: str
    verdict: Literal["supported", "contradicted", "unsupported"]


class Claims(Model):
    claims: list[Claim]


class OnContext(Share):
    @abstractmethod
    def about(self, chunks: list[Any], case: Case, output: Output) -> Question | Score: ...

    def question(self, case: Case, output: Output) -> Question | Score:
        chunks = retrieved(case, output)
        return no_context() if chunks is None else self.about(chunks, case, output)

    def supported(self, answer: Claims, source: str) -> Score:
        if not answer.claims:
            return skipped(f"the {source} makes no claim")
        faults = [f"{quoted(c.claim, 200)} is {c.verdict}" for c in answer.claims if c.verdict != "supported"]
        count, total = len(answer.claims) - len(faults), len(answer.claims)
        return self.graded(count / total, f"the context supports {count} of {total} claims", faults, answer)


class Faithfulness(OnContext):
    """The share of the answer's claims that the context supports."""

    kind = "faithfulness"
    layer = "generation"

    def about(self, chunks: list[Any], case: Case, output: Output) -> Question | Score:
        if not output.text.strip():
            return skipped("the answer makes no claim")
        material = {
            "input": case.input,
            "context": chunks or "(nothing was retrieved)",
            "output": output.text,
        }
        return Question(
            _CLAIMS.format(source="output"), material, Claims, lambda a: self.supported(a, "answer")
        )


class ContextRecall(OnContext):
    """The share of the reference answer's claims that the context supports."""

    kind = "context_recall"
    layer = "retrieval"
    needs_reference = True
    value: Value = "{{ expected }}"

    def expectation(self, case: Case) -> Any:
        super().expectation(case)
        return required(self.value, case)

    def about(self, chunks: list[Any], case: Case, output: Output) -> Question | Score:
        if not chunks:
            return Score.of(False, "nothing was retrieved")
        task = _CLAIMS.format(source="reference") + " A bare word or number claims to be the input's answer."
        material = {"input": case.input, "context": chunks, "reference": self.expectation(case)}
        return Question(task, material, Claims, lambda answer: self.supported(answer, "reference"))


class Chunks(Model):
    chunks: list[Numbered]


class ContextPrecision(OnContext):
    """Average precision: 1 when every useful chunk is ranked above every useless one."""

    kind = "context_precision"
    layer = "retrieval"
    min: float = Field(default=0.5, gt=0, le=1)

    def about(self, chunks: list[Any], case: Case, output: Output) -> Question | Score:
        if not chunks:
            return Score.of(False, "nothing was retrieved")
        task = (
            "Say for each chunk in the context section, by itself, whether it holds something needed to answer "
            "the input. Sharing its topic is not enough. Any reference section is the right answer.\n"
        ) + one_for_each("chunks", len(chunks))
        material = {"input": case.input, "reference": case.expected, "context": numbered(chunks, "chunk")}
        return Question(task, material, Chunks, lambda answer: self._grade(answer, len(chunks)))

    def _grade(self, answer: Chunks, count: int) -> Score:
        ranks = [chunk.number for chunk in in_turn(answer.chunks, count) if chunk.verdict == "yes"]
        value = fmean([found / rank for found, rank in enumerate(ranks, 1)] or [0])
        return self.graded(
            value, f"useful chunks: {', '.join(map(str, ranks)) or 'none'} of {count}", [], answer
        )


class Statement(Model):
    statement: str
    relevant: YesNo


class Relevancy(Model):
    statements: list[Statement]
    reason: str
    answers: Degree


class AnswerRelevancy(Share):
    """The share of the answer that bears on the question, times how fully it answers."""

    kind = "answer_relevancy"
    layer = "generation"
    min: float = Field(default=0.7, gt=0, le=1)

    def question(self, case: Case, output: Output) -> Question | Score:
        if not output.text.strip():
            return Score.of(False, "the answer is empty")
        task = (
            "Split the output into its statements, leaving out greetings and courtesies, and say of each whether "
            "it bears on what the input last asked. Then give a reason, and say whether the output answers all "
            "that was asked: an evasion or an admission of not knowing does not. Do not judge whether it is true."
        )
        return Question(task, {"input": case.input, "output": output.text}, Relevancy, self._grade)

    def _grade(self, answer: Relevancy) -> Score:
        total = len(answer.statements)
        if not total and answer.answers == "yes":
            return skipped("the answer makes no statement")
        faults = [
            f"{quoted(s.statement, 200)} is beside the point" for s in answer.statements if s.relevant == "no"
        ]
        count = total - len(faults)
        unanswered = [] if answer.answers == "yes" else [answer.reason]
        value = count / (total or 1) * CREDIT[answer.answers]
        return self.graded(value, f"{count} of {total} statements are relevant", unanswered + faults, answer)
