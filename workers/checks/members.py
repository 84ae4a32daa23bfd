"""Scorers that are part of another: a group's members, and a tree's checks."""

from ...schemas.base import Json
from ...schemas.errors import CallFailed, FieldError, RunStopped
from ...schemas.trial import Score
from ..kinds import make_scorer
from ..scorer import Scorer, Subject
from .tool_rules import ToolCheck
from .trace import no_trace

_OUTER_KEYS = ("datasets", "tags", "advisory", "requires", "reference", "turn")


def make_member(settings: Json) -> Scorer:
    if misplaced := [key for key in _OUTER_KEYS if key in settings]:
        raise FieldError(
            (misplaced[0],), "has no meaning inside a group or a tree; move it to the outer scorer"
        )
    member = make_scorer(settings)
    if member.pairwise:
        raise FieldError(("type",), "is pairwise, and so never affects a trial; move it out")
    return member


async def score_member(member: Scorer, subject: Subject, *, failure_may_pass: bool) -> Score:
    """With no trace an expected call counts as missing, which must not lead to a pass."""
    if failure_may_pass and isinstance(member, ToolCheck) and subject.output.messages is None:
        return no_trace()
    try:
        return await member.score(subject)
    except (CallFailed, RunStopped) as error:
        return Score.of_error(error)
