"""What was retrieved, and checks on it by id."""

from abc import abstractmethod
from typing import Any

from pydantic import Field, PositiveInt

from ...schemas.base import as_text
from ...schemas.case import Case
from ...schemas.errors import FieldError
from ...schemas.trial import Output, Score
from ..scorer import Scorer, Subject
from ..templates import Value
from .reasons import listed
from .values import as_list, is_blank, required


def retrieved(case: Case, output: Output) -> list[Any] | None:
    """Best first. An empty list is a search that found nothing; None means that nobody told us."""
    context = case.fields.get("context") if output.context is None else output.context
    if context is None:
        return None
    return [chunk for chunk in (context if isinstance(context, list) else [context]) if not is_blank(chunk)]


def no_context() -> Score:
    return Score(
        status="error", reason="there is no context; return it from the target, or add it to the case"
    )


class IdCheck(Scorer):
    layer = "retrieval"
    needs_reference = True
    waits = False
    value: Value = "{{ expected_context_ids }}"
    """The ids of the chunks that answer the question."""
    k: PositiveInt | None = None
    """Look at the first k chunks only."""

    @abstractmethod
    def compare(self, found: list[str], wanted: list[str]) -> Score: ...

    def expectation(self, case: Case) -> list[str]:
        ids = as_list(required(self.value, case))
        if not ids or any(is_blank(one) or isinstance(one, list | dict) for one in ids):
            raise FieldError(("value",), 'should be a list of ids, as in ["faq-1", "faq-7"]')
        return _distinct(ids)

    async def score(self, subject: Subject) -> Score:
        if (chunks := retrieved(subject.case, subject.output)) is None:
            return no_context()
        ids = [chunk.get("id") if isinstance(chunk, dict) else None for chunk in chunks[: self.k]]
        if None in ids:
            return Score(status="error", reason="a chunk has no id; give each as {id, text}")
        return self.oriented(self.compare(_distinct(ids), self.expectation(subject.case)))


class IdRecall(IdCheck):
    """The share of the expected chunks that were retrieved."""

    kind = "id_recall"
    min: float = Field(default=1, gt=0, le=1)

    def compare(self, found: list[str], wanted: list[str]) -> Score:
        return _overlap(wanted, found, self.min, "expected chunks were retrieved", "missing")


class IdPrecision(IdCheck):
    """The share of the retrieved chunks that were expected."""

    kind = "id_precision"
    min: float = Field(default=0.5, gt=0, le=1)

    def compare(self, found: list[str], wanted: list[str]) -> Score:
        return _overlap(found, wanted, self.min, "retrieved chunks were expected", "extra")


def _overlap(ids: list[str], others: list[str], least: float, meaning: str, rest: str) -> Score:
    known = set(others)
    outside = [one for one in ids if one not in known]
    shared = len(ids) - len(outside)
    share = shared / len(ids) if ids else 0.0
    reason = f"{shared} of {len(ids)} {meaning}" + (f"; {rest}: {listed(outside)}" if outside else "")
    return Score.of(share >= least, reason, share, {rest: outside})


def _distinct(ids: list[Any]) -> list[str]:
    """As text, since a spreadsheet holds the id 7 as "7"."""
    return list(dict.fromkeys(map(as_text, ids)))
