import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import httpx2
import pytest

from evalfleet.pipeline.simulator import Answer, Behaviour


def test_requests_beyond_the_burst_are_refused_until_the_behaviour_changes(sim, client):
    sim.models["m"] = Behaviour(rpm=6, burst_s=20)
    client.raw()
    client.raw()
    error = client.error()
    assert isinstance(error, client.sdk.RateLimitError)
    assert 5 < int(error.response.headers["retry-after"]) <= 10
    sim.models["m"] = Behaviour()
    client.raw()
    assert (sim.ledger["m"]["answered"], sim.ledger["m"]["refused"]) == (3, 1)


def test_waiting_as_long_as_told_is_enough(sim, chat):
    sim.models["m"] = Behaviour(tpm=120_000, burst_s=0.01)
    chat.raw()
    time.sleep(int(chat.error().response.headers["retry-after-ms"]) / 1000)
    assert chat.text() == "[simulated] Hello"


def test_openai_charges_the_output_cap(sim, chat):
    sim.models["m"] = Behaviour(tpm=600, burst_s=60)
    headers = chat.raw(cap=500).headers
    assert headers["x-ratelimit-limit-tokens"] == "600"
    assert 100 <= int(headers["x-ratelimit-remaining-tokens"]) < 120
    assert 48 < float(headers["x-ratelimit-reset-tokens"].removesuffix("s")) <= 50
    assert chat.error(cap=500).code == "rate_limit_exceeded"
    assert "retry-after" not in chat.error(cap=601).response.headers


def test_anthropic_charges_real_output_and_not_cache_reads(sim, messages):
    sim.models["m"] = Behaviour(input_tpm=9000, output_tpm=600, burst_s=60)
    sim.script = lambda _: Answer("Hi", usage=[1000, 400, 50_000, 1000])
    headers = messages.raw(cap=5000).headers
    assert headers["anthropic-ratelimit-input-tokens-remaining"] == "7000"
    assert headers["anthropic-ratelimit-tokens-limit"] == "600"
    assert datetime.fromisoformat(headers["anthropic-ratelimit-output-tokens-reset"]) > datetime.now(UTC)
    messages.raw()
    assert "output-tokens" in messages.error().message


def test_limit_headers_can_be_withheld(sim, client):
    sim.models["m"] = Behaviour(rpm=600, limit_headers=False)
    assert not [name for name in client.raw().headers if "ratelimit" in name]


def test_calls_beyond_max_concurrent_are_turned_away(sim, messages):
    sim.models["m"] = Behaviour(max_concurrent=1, latency_ms=500)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(messages.text)
        while not sim.ledger["m"]["peak_in_flight"] and not slow.done():
            time.sleep(0.005)
        assert messages.error().status_code == 529
        assert slow.result() == "[simulated] Hello"
    assert sim.ledger["m"]["peak_in_flight"] == 1


def test_faults_come_in_the_providers_form(sim, client):
    sim.script = lambda call: Answer(fault=call.question)
    statuses = [client.error(fault).status_code for fault in ("server_error", "bad_key", "overloaded")]
    assert statuses == [500, 401, 529 if client.api == "messages" else 503]
    error = client.error("no_quota")
    code = error.error_code if client.api == "messages" else error.code
    assert (error.status_code, code) in {
        (429, "enforced_spend_limit_reached"),
        (429, "credit_balance_exhausted"),
    }
    assert client.raw("html").headers["content-type"].startswith("text/html")
    with pytest.raises(client.sdk.APIConnectionError):
        client.raw("disconnect")
    with pytest.raises(client.sdk.APITimeoutError):
        client.raw("hang", timeout=0.1)
    assert (sim.ledger["m"]["disconnect"], sim.ledger["m"]["answered"]) == (1, 0)


def test_faults_spoil_scripted_answers_too(sim, chat):
    sim.script = lambda _: {"score": 2}
    sim.models = {"cut": Behaviour(faults={"truncated": 1}), "chatty": Behaviour(faults={"prose": 1})}
    choice = chat.reply(model="cut").choices[0]
    assert (choice.message.content, choice.finish_reason) == ('{"sco', "length")
    assert "{" not in chat.text(model="chatty")


def test_a_drip_sends_one_byte_at_a_time(sim):
    sim.models["m"] = Behaviour(faults={"drip": 1})
    with httpx2.stream("POST", f"{sim.url}/v1/responses", json={"model": "m", "input": "Hi"}) as response:
        assert next(response.iter_raw()) == b"{"


def test_the_seed_fixes_which_calls_meet_a_fault(sim, chat):
    def spoiled(seed):
        sim.models["m"] = Behaviour(faults={"prose": 0.3}, seed=seed)
        return ["Hello" not in chat.text() for _ in range(30)]

    first = spoiled(0)
    assert first == spoiled(0) != spoiled(1)
    assert 3 < sum(first) < 16
