"""Decides what a simulated model says."""

from dataclasses import replace

from ...schemas.base import as_text
from .behaviour import Behaviour
from .embeddings import embed
from .exchange import CHARACTERS_PER_TOKEN, Answer, Call, Script, Usage, count_tokens


def choose_answer(call: Call, behaviour: Behaviour, script: Script | None) -> Answer:
    scripted = script(call) if script else None
    if scripted is not None:
        return scripted if isinstance(scripted, Answer) else Answer(as_text(scripted))
    if call.api == "embeddings":
        return embed(call)
    text = _text_by_rule(call, behaviour)
    if call.output_cap and count_tokens(text) > call.output_cap:
        return Answer(text[: call.output_cap * CHARACTERS_PER_TOKEN], finish="length")
    return Answer(text)


def spoil(answer: Answer) -> Answer:
    """Applies the faults that are the model's own, not the service's."""
    if answer.fault == "prose":
        return replace(answer, text="[simulated] On the whole this looks reasonable to me.")
    if answer.fault == "truncated":
        return replace(answer, text=answer.text[: len(answer.text) // 2], finish="length")
    return answer


def usage_of(call: Call, answer: Answer) -> Usage:
    if answer.usage is not None:
        return Usage(*answer.usage)
    generated = "".join([answer.thinking or "", answer.text, *map(as_text, answer.tool_calls)])
    return Usage(count_tokens(call.text), 0 if call.api == "embeddings" else count_tokens(generated))


def _text_by_rule(call: Call, behaviour: Behaviour) -> str:
    if call.schema is not None:
        for verdict in behaviour.verdicts:
            if verdict.when.search(call.text):
                return as_text(call.verdict(verdict.passes, verdict.confidence, verdict.reason))
        return as_text(call.verdict())
    for rule in behaviour.answers:
        if rule.when.search(call.text):
            return rule.say
    return f"[simulated] {call.question}"
