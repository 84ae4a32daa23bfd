import json
from typing import Literal

import httpx2
import pytest
from pydantic import BaseModel, ConfigDict

from evalfleet.pipeline.simulator import Answer, Behaviour, Simulator
from evalfleet.pipeline.simulator.strict import strict_problem


class Mark(BaseModel):
    model_config = ConfigDict(extra="forbid")
    reason: str
    score: Literal[0, 1, 2]


class Grade(BaseModel):
    model_config = ConfigDict(extra="forbid")
    marks: list[Mark]
    outcome: Literal["fail", "pass"] | None
    safe: bool
    confidence: Literal["low", "medium", "high"]
    parts: list["Grade"]


SCHEMA = Grade.model_json_schema()
SCHEMA |= SCHEMA["$defs"]["Grade"]
del SCHEMA["$ref"]
RICH = Answer("Hi", [{"name": "find", "arguments": {"q": "東京"}}], thinking="Hm", usage=[5, 7, 1000, 200])


def test_with_no_rule_the_question_is_echoed_and_labelled(client):
    assert client.text("こんにちは") == "[simulated] こんにちは"
    assert client.raw().headers["x-evalfleet-simulated"] == "1"


def test_the_first_rule_that_matches_answers(sim, client):
    rules = [{"when": "^Be rude", "say": "No."}, [{"when": "tent", "say": "Yes."}]]
    sim.models["*"] = Behaviour(answers=rules, snapshot="m-2027")
    assert [client.text("A tent?"), client.text("A tent?", system="Be rude.")] == ["Yes.", "No."]
    assert client.reply().model == "m-2027"


def test_an_answer_is_cut_at_the_output_cap(client):
    assert client.text(cap=2) == "[simulat"


def test_a_schema_is_filled_with_its_best_or_worst_values(sim, client):
    sim.models["m"] = Behaviour(
        verdicts=[{"when": "bad", "passes": False, "confidence": "low", "reason": "No."}]
    )
    good, bad = (Grade.model_validate_json(client.text(text, schema=SCHEMA)) for text in ("good", "bad"))
    assert (good.marks[0].score, good.outcome, good.safe, good.confidence) == (2, "pass", True, "high")
    assert (bad.marks, bad.outcome, bad.confidence) == ([Mark(reason="No.", score=0)], "fail", "low")


def test_a_script_sees_the_call_and_may_pass_it_on(sim, client):
    sim.script = lambda call: call.verdict(False) if call.schema else {"a": "text"}.get(call.question)
    assert json.loads(client.text(schema=SCHEMA))["safe"] is False
    assert [client.text("a"), client.text("b")] == ["text", "[simulated] b"]
    last = sim.calls[-1]
    assert (last.api, last.text, last.headers["authorization"]) == (client.api, "Be kind.\nb", "Bearer dummy")


def test_a_script_sets_status_headers_and_body(sim, client):
    sim.script = lambda _: Answer(status=429, headers={"Retry-After": "86400"})
    error = client.error()
    assert (error.status_code, error.response.headers["retry-after"]) == (429, "86400")
    sim.script = lambda _: Answer(body={})
    assert client.raw().http_response.json() == {}


def test_an_exception_in_a_script_is_raised_on_leaving():
    with pytest.raises(ZeroDivisionError), Simulator() as sim:
        sim.script = lambda _: 1 / 0
        httpx2.post(f"{sim.url}/v1/responses", json={"model": "m", "input": "Hi"})


def test_chat_form(sim, chat):
    sim.script = lambda call: RICH if call.question == "Hello" else Answer("No.", finish=call.question)
    reply = chat.reply()
    assert reply.choices[0].message.tool_calls[0].function.arguments == '{"q":"東京"}'
    assert (reply.usage.prompt_tokens, reply.usage.prompt_tokens_details.cached_tokens) == (1205, 1000)
    assert chat.reply("refusal").choices[0].message.refusal == "No."
    assert chat.reply("length").choices[0].finish_reason == "length"


def test_responses_form(sim, responses):
    sim.script = lambda call: RICH if call.question == "Hello" else Answer("No.", finish=call.question)
    reply = responses.reply()
    assert [item.type for item in reply.output] == ["reasoning", "message", "function_call"]
    assert (reply.usage.input_tokens, reply.usage.input_tokens_details.cache_write_tokens) == (1205, 200)
    assert responses.reply("refusal").output[0].content[0].refusal == "No."
    assert responses.reply("length").incomplete_details.reason == "max_output_tokens"


def test_messages_form(sim, messages):
    sim.script = lambda call: RICH if call.question == "Hello" else Answer(finish=call.question)
    reply = messages.reply()
    assert [block.type for block in reply.content] == ["thinking", "text", "tool_use"]
    assert (reply.usage.input_tokens, reply.usage.cache_read_input_tokens) == (5, 1000)
    assert [messages.reply(end).stop_reason for end in ("refusal", "length")] == ["refusal", "max_tokens"]


def test_an_unlisted_model_is_not_found(sim, client):
    sim.models = {"terra": Behaviour()}
    error = client.error(model="tera")
    assert (error.status_code, sim.ledger["tera"]["rejected"]) == (404, 1)
    assert "did you mean 'terra'" in error.message


def test_what_providers_reject_is_rejected(chat, responses, messages):
    loose = {"type": "object", "properties": {"a": {"type": "string"}}}
    errors = [
        chat.error(n=1),
        chat.error(schema=loose),
        responses.error(schema=loose),
        messages.error(extra_body={"temperature": 0}),
        messages.error(extra_body={"max_tokens": None}),
    ]
    assert [error.status_code for error in errors] == [400] * 5


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"type": "array"}, "root"),
        ({"required": []}, "'required' must include"),
        ({"allOf": []}, "'allOf'"),
        ({"$defs": {"Mark": {"type": "object"}}}, "#/$defs/Mark, 'additionalProperties'"),
    ],
)
def test_strict_rules(change, problem):
    assert problem in strict_problem(SCHEMA | change)


@pytest.mark.parametrize("body", [b"{", b"[]", b"{}", b'{"model": "m", "messages": [1]}'])
def test_a_malformed_body_is_a_400(sim, body):
    assert httpx2.post(f"{sim.url}/v1/chat/completions", content=body).status_code == 400


def test_the_ledger_counts_and_is_served(sim, chat):
    usages = [chat.reply(question).usage for question in "aab"]
    served = httpx2.get(f"{sim.url}/ledger").json()["m"]
    assert served == sim.ledger["m"]
    assert (served["requests"], served["answered"], served["repeated"]) == (3, 3, 1)
    assert served["tokens"] == sum(usage.total_tokens for usage in usages)
    assert served["first_at"] < served["last_at"]
