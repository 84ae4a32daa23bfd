"""A decision tree: checks and judges' questions at its nodes, fixed scores at its leaves."""

from collections.abc import Iterator
from typing import Any, Self

from pydantic import ConfigDict, Field, model_validator

from ...schemas.base import Json, Model
from ...schemas.case import Case
from ...schemas.errors import FieldError, Location
from ...schemas.trial import Score
from ...schemas.validation import at
from ..checks.members import make_member, score_member
from ..scorer import Scorer, Subject
from ..templates import Text, render
from ..toolbox import Toolbox
from .cascade import Ask
from .forms import mark_form
from .judged import Judged, shown_case, shown_output
from .question import Question, least_confidence

_SHAPES = ({"score"}, {"check", "then", "otherwise"}, {"ask", "then", "otherwise"}, {"ask", "answers"})


class Node(Model):
    """A plain number stands for a leaf with that score."""

    model_config = ConfigDict(validate_by_name=True)

    score: float | None = Field(default=None, ge=0, le=1)
    check: Json | None = None
    """The settings of a scorer that makes no call."""
    ask: Text | None = Field(default=None, min_length=1)
    """A question for the judge."""
    then: "Node | None" = None
    """Where a pass or a yes leads."""
    otherwise: "Node | None" = Field(default=None, alias="else")
    answers: "dict[str, Node] | None" = Field(default=None, min_length=2)
    """Where each answer leads, if they are not yes and no."""

    @model_validator(mode="before")
    @classmethod
    def _from_score(cls, value: Any) -> Any:
        return {"score": value} if isinstance(value, int | float) and not isinstance(value, bool) else value

    @model_validator(mode="after")
    def _has_shape(self) -> Self:
        if {name for name, value in vars(self).items() if value is not None} not in _SHAPES:
            raise ValueError(
                "a node is a score, `check` or `ask` with `then` and `else`, or `ask` with `answers`"
            )
        return self

    @property
    def branches(self) -> "dict[str, Node]":
        return (
            {"yes": self.then, "no": self.otherwise} if self.then and self.otherwise else self.answers or {}
        )

    def walk(self, place: Location = ("root",)) -> "Iterator[tuple[Location, Node]]":
        yield place, self
        for answer, branch in self.branches.items():
            keys = ("answers", answer) if self.answers else ("then" if answer == "yes" else "else",)
            yield from branch.walk((*place, *keys))


class Tree(Judged):
    """Makes one call for each question on the path that an output takes."""

    kind = "tree"
    root: Node
    pass_at: float = Field(default=1, gt=0, le=1)
    """The lowest leaf that passes."""
    _forks: list[tuple[Location, Node]]
    _checks: dict[int, Scorer]
    _asks: bool

    @property
    def timed(self) -> bool:  # pyright: ignore[reportIncompatibleVariableOverride]
        return any(check.timed for check in self._checks.values())

    def set_up(self, toolbox: Toolbox) -> None:
        if not self.root.branches:
            raise FieldError(("root",), "gives every output the same score; start with a `check` or an `ask`")
        self._forks = [(place, node) for place, node in self.root.walk() if node.branches]
        self._checks = {}
        for place, node in self._forks:
            if node.check is not None:
                with at(*place, "check"):
                    self._checks[id(node)] = _node_check(node.check, toolbox)
        if max(node.score or 0 for _, node in self.root.walk()) < self.pass_at:
            raise FieldError(("pass_at",), f"no leaf reaches {self.pass_at:g}; lower it")
        self._asks = any(node.ask for _, node in self._forks)
        if self._asks:
            super().set_up(toolbox)

    def instrument(self) -> object:
        own = super().instrument() if self._asks else super(Judged, self).instrument()
        return [own, [check.instrument() for check in self._checks.values()]]

    def reads_reference(self) -> bool:
        return super().reads_reference() or any(check.reads_reference() for check in self._checks.values())

    def expectation(self, case: Case) -> None:
        if self._asks:
            super().expectation(case)
        for place, node in self._forks:
            with at(*place):
                if node.ask:
                    render(node.ask, case.fields)
                else:
                    self._checks[id(node)].expectation(case)

    async def score(self, subject: Subject) -> Score:
        opening: list[Score] = []
        start = await self._past_checks(self.root, subject, opening)
        if isinstance(start, Score):
            return self.oriented(start)

        async def descend(ask: Ask) -> Score:
            node, path = start, list(opening)
            while isinstance(node, Node):
                path.append(await ask(self._question(node, subject)))
                node = await self._past_checks(
                    node.branches[(path[-1].detail or {})["answer"]], subject, path
                )
            return node

        return await self.heard(descend, subject)

    async def _past_checks(self, node: Node, subject: Subject, path: list[Score]) -> Node | Score:
        """The next question, or the result if there is none."""
        while node.check is not None:
            checked = await score_member(self._checks[id(node)], subject, failure_may_pass=True)
            path.append(checked)
            if checked.value is None:
                return checked
            node = node.branches["yes" if checked.status == "pass" else "no"]
        if node.score is None:
            return node
        reasons = [step.reason for step in path]
        score = Score.of(node.score >= self.pass_at, " → ".join(reasons), node.score, {"path": reasons})
        score.confidence = least_confidence(path)
        return score

    def _question(self, node: Node, subject: Subject) -> Question:
        asked = render(node.ask or "", subject.case.fields)

        def grade(reply: Any) -> Score:
            return Score.of(True, f"{asked} {reply.answer}: {reply.reason}", detail={"answer": reply.answer})

        answers = tuple(node.branches)
        task = (
            f"Answer this about the output, giving the reason and then one of {', '.join(answers)}:\n{asked}"
        )
        material = shown_case(subject.case) | shown_output(subject.output)
        return self.briefed(Question(task, material, mark_form(answers, "answer"), grade), subject.case)


def _node_check(settings: Json, toolbox: Toolbox) -> Scorer:
    check = make_member(settings)
    if check.waits:
        raise FieldError(("type",), "should be a built-in check; to put a question to the judge, use `ask`")
    check.set_up(toolbox)
    return check
