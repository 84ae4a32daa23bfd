"""Retries, deadlines, fatal errors and secrets, through both SDKs."""

from collections import Counter

import pytest
from harness import numbered_cases

from evalfleet.pipeline.simulator import Answer, Behaviour, Simulator

pytestmark = pytest.mark.usefixtures("quick_retries")


@pytest.fixture(params=["openai:bot", "anthropic:bot"])
def model(request):
    return request.param


def write_suite(project, model, count, **settings):
    project.suite(numbered_cases(count), targets={"bot": {"model": model}}, models={model: settings})


def first_then_fine(simulator, answer, times=1):
    asked = Counter()

    def script(call):
        asked[call.text] += 1
        return answer if asked[call.text] <= times else None

    simulator.script = script


@pytest.mark.parametrize(
    "answer",
    [
        *(Answer(fault=fault) for fault in ("overloaded", "server_error", "disconnect", "html")),
        Answer(body={}),
        Answer(status=429, headers={"retry-after-ms": "20"}),
    ],
)
def test_a_fault_and_then_an_answer_is_a_pass_with_two_attempts(project, simulator, model, answer):
    first_then_fine(simulator, answer)
    write_suite(project, model, 1)

    assert project.run().code == 0
    assert (project.trials()[0]["attempts"], len(simulator.calls)) == (2, 2)


@pytest.mark.parametrize("fault", ["hang", "drip"])
def test_a_call_has_one_total_deadline(project, simulator, model, fault):
    simulator.models["*"] = Behaviour(faults={fault: 1})
    write_suite(project, model, 2, timeout_s=1.2 if fault == "drip" else 0.2, retries=0)

    assert project.run().code == 3
    assert all("no whole reply within" in trial["error"] for trial in project.trials())


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (Answer(fault="no_quota"), "out of quota"),
        (Answer(fault="bad_key"), "key was refused"),
        (Answer(status=404), "no such model"),
        (Answer(status=429, headers={"retry-after": "86400"}), "86400 s"),
    ],
)
def test_a_fatal_error_stops_the_run_at_once_and_it_can_be_resumed(project, simulator, model, answer, reason):
    simulator.script = lambda call: answer
    write_suite(project, model, 100)

    stopped = project.run("--concurrency", 4)

    assert stopped.code == 3 and reason in stopped.json["stop_reason"]
    assert "0 of 100 scored" in stopped.json["headline"]
    assert len(simulator.calls) <= 4
    simulator.script = None
    assert project.cli("resume").code == 0


def test_a_provider_that_never_works_stops_a_large_run_early(project, simulator):
    simulator.models["*"] = Behaviour(faults={"server_error": 1})
    write_suite(project, "openai:bot", 2000, retries=1)

    stopped = project.run("--concurrency", 8)

    assert stopped.code == 3 and "too many errors" in stopped.json["stop_reason"]
    assert len(simulator.calls) < 200


def test_cases_that_met_an_outage_get_another_go_and_a_rejected_request_does_not(project, simulator):
    asked = Counter()

    def script(call):
        asked[call.question] += 1
        if "word1." in call.text:
            return Answer(status=400)
        return Answer(fault="server_error") if "word0." in call.text and asked[call.question] <= 3 else None

    simulator.script = script
    write_suite(project, "openai:bot", 3, retries=1)
    project.run()

    assert [trial["status"] for trial in project.trials()] == ["pass", "error", "pass"]
    assert sorted(asked.values()) == [1, 1, 4]


def test_a_missing_key_is_found_before_any_call(project, simulator, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    targets = {"a": {"model": "openai:a"}, "b": {"model": "anthropic:b"}}
    project.suite(
        numbered_cases(2), targets=targets, models={"anthropic:b": {"api_key_env": "ANTHROPIC_API_KEY"}}
    )

    refused = project.run()

    assert refused.code == 2 and "ANTHROPIC_API_KEY" in refused.err
    assert simulator.calls == []


def test_a_key_that_the_server_quotes_back_is_stored_nowhere(project, simulator, model, monkeypatch):
    key = "sk-very-secret-0123456789"
    monkeypatch.setenv(f"{model.partition(':')[0].upper()}_API_KEY", key)
    simulator.script = lambda call: (
        Answer(status=401, body={"error": f"bad key {key}"}) if "word1" in call.text else None
    )
    write_suite(project, model, 2)

    stopped = project.run()

    assert "bad key [key]" in stopped.json["stop_reason"]
    assert not [
        path for path in project.folder.rglob("*") if path.is_file() and key.encode() in path.read_bytes()
    ]


def test_the_vendors_key_and_headers_never_go_to_another_server(project, model, monkeypatch):
    vendor = model.partition(":")[0].upper()
    for name in (f"{vendor}_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "ambient-secret")
    monkeypatch.setenv(f"{vendor}_CUSTOM_HEADERS", "X-Gateway: ambient-secret\nAuthorization: ambient-secret")
    with Simulator(record=True) as other:
        write_suite(project, model, 1, base_url=other.url + ("/v1" if vendor == "OPENAI" else ""))
        assert project.run().code == 0

    assert "ambient-secret" not in str(other.calls[0].headers)
