"""Cuts one turn out of a conversation, so that any scorer can look at it alone."""

from itertools import pairwise

from ..schemas.case import Case
from ..schemas.messages import final_answer, is_conversation
from ..schemas.trial import Output


def at_turn(case: Case, output: Output, n: int) -> tuple[Case, Output] | None:
    """The case and the output as they stood at turn `n`: 1 is the first, -1 the last. None if there is none.

    A turn is what the user said and all that the application did in answer, so parting words are no turn.
    An output with no user's message in it is one turn.
    """
    messages = output.messages or []
    from_user = [message["role"] == "user" for message in messages]
    starts = [index + 1 for index, pair in enumerate(pairwise(from_user)) if pair == (True, False)]
    if not starts:
        return (case, output) if n in (1, -1) else None
    if not 0 < abs(n) <= len(starts):
        return None
    start = starts[n - 1 if n > 0 else n]
    end = next((index for index in range(start, len(messages)) if from_user[index]), len(messages))
    answer = messages[start:end]
    changes = {"text": final_answer(answer), "messages": answer}
    if any("context" in message for message in messages):  # retrieval was noted turn by turn
        changes["context"] = answer[-1].get("context")
    if len(starts) > 1:  # these were measured on the whole conversation
        changes |= {"latency_s": None, "tokens": None, "cost_usd": None}
    if start != starts[-1]:
        changes["finish"] = "stop"
    given = case.input if is_conversation(case.input) else []
    earlier = given[:-1] if given[-1:] == messages[:1] else []  # a trace leaves out the history it was given
    # Not `model_copy`, which would carry the cached `fields` over.
    return Case.model_validate(case.model_dump() | {"input": earlier + messages[:start]}), output.model_copy(
        update=changes
    )
