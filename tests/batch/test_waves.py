import sqlite3

import pytest
from batching import judged_suite, live, plain_suite, sizes, total, verdicts
from harness import numbered_cases
from judging import ONE, PAIRWISE, RUBRIC

from evalfleet.pipeline.batch.anthropic_api import AnthropicBatches
from evalfleet.pipeline.batch.openai_api import OpenAIBatches
from evalfleet.pipeline.simulator import Answer, Behaviour
from evalfleet.pipeline.store.store import Store

NOTING = """
from pathlib import Path

def note(text: str):
    "Notes a text."
    with Path("ran").open("a") as file:
        file.write("x")
    if "word0" in text:
        raise ValueError("no")
    return text
"""


def unsure_of_two(call):
    if call.schema:
        unsure = call.model == "cheap" and ("word1." in call.text or "word2." in call.text)
        return call.verdict("word2." not in call.text, "low" if unsure else "high")
    return None


def rows(project, table):
    db = sqlite3.connect(project.folder / ".evalfleet/runs.db")
    try:
        return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
    finally:
        db.close()


@pytest.mark.parametrize(
    ("target", "judge"), [("openai", "anthropic"), ("openai-responses", "openai"), ("anthropic", "openai")]
)
def test_targets_judges_and_audit_give_the_live_results_at_half_the_cost(project, simulator, target, judge):
    simulator.script = unsure_of_two
    judged_suite(project, target, judge, count=60)
    asked = project.run("--no-cache")
    expected, calls = verdicts(project), len(simulator.calls)
    simulator.calls.clear()

    batched = project.run("--batch", "--no-cache")

    assert (batched.code, verdicts(project)) == (asked.code, expected)
    assert not live(simulator)
    assert len(simulator.calls) == sum(sizes(simulator)) == batched.json["usage"]["calls"] == calls
    assert sizes(simulator)[:2] == [60, 60]
    assert batched.json["usage"]["cached"] == asked.json["usage"]["cached"]
    assert batched.json["usage"]["cost_usd"] == pytest.approx(asked.json["usage"]["cost_usd"] / 2)
    assert all(part["simulated"] == part["calls"] for part in batched.json["usage"]["parts"])
    assert simulator.kept == []
    assert not any(rows(project, f"batch_{table}") for table in ("calls", "bodies", "replies", "uses"))


def test_identical_requests_share_an_item_and_games_are_played(project, simulator):
    targets = {"a": {"model": "openai:bot"}, "b": {"model": "openai:bot"}, "c": {"model": "openai:other"}}
    simulator.script = lambda call: "Else." if call.model == "other" else None
    project.suite(numbered_cases(4), targets=targets, judges=ONE, scorers={"good": RUBRIC, "best": PAIRWISE})
    asked = project.run().json["usage"]
    expected = verdicts(project)
    (project.folder / ".evalfleet").rename(project.folder / "earlier")

    usage = project.run("--batch").json["usage"]

    assert verdicts(project) == expected
    assert simulator.ledger["bot"]["batched"] == 4
    assert (usage["calls"], usage["cached"]) == (asked["calls"], asked["cached"])


def test_a_batch_run_reads_the_live_cache(project, simulator):
    judged_suite(project, "openai", "openai")
    calls = project.run().json["usage"]["calls"]
    usage = project.run("--batch").json["usage"]
    assert (usage["calls"], usage["cached"], usage["cost_usd"], simulator.batches) == (0, calls, 0, [])


def test_rescore_batches_its_verdicts_and_a_live_one_finds_them(project, simulator):
    plain_suite(project, "openai")
    first = project.run().json["run_id"]
    plain_suite(project, "openai", judges=ONE, scorers={"good": RUBRIC})
    assert project.cli("rescore", first, "--batch").code == 0
    assert project.cli("rescore", first, "--json").json["usage"]["cached"] == 6
    assert (sizes(simulator), len(live(simulator))) == ([6], 6)


def test_a_live_run_finds_batched_answers_and_knows_no_latency_for_them(project, simulator):
    plain_suite(project, "openai")
    project.run("--batch")
    assert project.run().json["usage"]["cached"] == 6
    assert {trial.get("latency_s") for trial in project.trials()} == {None}


def test_a_live_run_that_checks_latency_asks_again_what_a_batch_answered(project, simulator):
    plain_suite(project, "openai")
    project.run("--batch")
    plain_suite(project, "openai", scorers={"quick": {"type": "latency", "max_s": 60}})
    for _ in range(2):
        assert (project.run().json["targets"]["bot"]["passed"], len(live(simulator))) == (6, 6)


def test_latency_and_cost_checks_never_profit_from_a_batch(project, simulator):
    simulator.script = lambda call: Answer(call.question, usage=(1000, 0))  # a dollar, when live
    plain_suite(project, "openai", scorers={"cheap": {"type": "cost", "max_usd": 0.75}})
    assert project.run("--batch").json["targets"]["bot"]["failed"] == 6

    plain_suite(project, "openai", scorers={"quick": {"type": "latency", "max_s": 60}})
    assert project.cli("rescore", "--json").json["targets"]["bot"]["errored"] == 6
    assert project.run("--batch").json["targets"]["bot"]["passed"] == 6
    assert (sizes(simulator), len(live(simulator))) == ([6], 6)


def test_an_uncached_application_runs_once(project, simulator):
    simulator.script = unsure_of_two
    project.write("app.py", NOTING)
    judged_suite(project, "openai", "openai", targets={"bot": {"python": "app.py:note"}}, models={})
    assert project.run("--batch").json["targets"]["bot"]["errored"] == 0
    assert (project.folder / "ran").read_text() == "x" * 6
    assert len(simulator.batches) >= 1
    assert not live(simulator)


def test_a_call_that_was_refused_is_not_made_again_in_every_round(project, simulator):
    simulator.script = lambda call: Answer("No.", status=400) if call.model == "bad" else None
    targets = {"bot": {"model": "openai:bot"}, "bad": {"model": "openai:bad"}}
    judged_suite(project, "openai", "openai", targets=targets)
    assert project.run("--batch").json["targets"]["bad"]["errored"] == 6
    assert [call.model for call in live(simulator)] == ["bad"] * 6


@pytest.mark.parametrize(
    ("tool", "batches", "ran"),
    [
        ({"function": "app.py:note"}, [3], "x" * 6),
        ({"parameters": {"type": "object"}, "result": "ok"}, [3] * 3, ""),
    ],
)
def test_a_tool_loop_waits_only_while_nothing_real_has_run(project, simulator, tool, batches, ran):
    def two_tools(call):
        done = sum(message["role"] == "tool" for message in call.body["messages"]) == 2
        return call.question if done else Answer(tool_calls=[{"name": "note", "arguments": {"text": "hi"}}])

    simulator.script = two_tools
    project.write("app.py", NOTING)
    log = project.write("ran", "")
    project.suite(numbered_cases(3), targets={"bot": {"model": "openai:bot", "tools": {"note": tool}}})
    finished = project.run("--batch", "--no-cache")
    assert finished.code == 0, finished.err
    assert (sizes(simulator), log.read_text()) == (batches, ran)
    assert (finished.json["usage"]["calls"], finished.json["usage"]["cached"]) == (9, 0)


@pytest.mark.parametrize(("spoiled_live", "tier"), [(False, "cheap"), (True, "strong")])
def test_an_unreadable_verdict_is_asked_for_once_more(project, simulator, spoiled_live, tier):
    def script(call):
        return "Fine." if call.model == "cheap" and (call.batched or spoiled_live) else None

    simulator.script = script
    judges = {"cheap": "openai:cheap", "strong": "openai:strong", "audit": False}
    judged_suite(project, "openai", "openai", count=2, judges=judges)
    finished = project.run("--batch")
    assert finished.code == 0, finished.err
    assert [call.model for call in live(simulator)] == ["cheap"] * 2
    assert {trial["scores"]["good"]["tier"] for trial in project.trials()} == {tier}
    assert finished.json["usage"]["calls"] == total(simulator, "answered")


def test_batches_keep_to_the_limits_on_count_and_bytes(project, simulator, vendor, monkeypatch):
    api = OpenAIBatches if vendor == "openai" else AnthropicBatches
    monkeypatch.setattr(api, "max_requests", 3)
    monkeypatch.setattr(api, "max_bytes", 10_000)
    cases = numbered_cases(8)
    for case, padding in zip(cases[4:], (4000, 4000, 4000, 20_000), strict=True):
        case["input"] += "\u2028" + "x" * padding
    project.suite(cases, targets={"bot": {"model": f"{vendor}:bot"}})
    assert project.run("--batch").code == 0
    assert (sizes(simulator), len(live(simulator))) == ([3, 3, 1], 1)


def test_a_full_queue_makes_smaller_batches(project, simulator):
    simulator.models["*"] = Behaviour(batch_queue=4)
    plain_suite(project, "openai", count=12)
    assert project.run("--batch").json["usage"]["calls"] == 12
    assert (sizes(simulator), live(simulator), simulator.kept) == ([12, 6, 3, 3, 3, 3], [], [])


def test_the_budget_holds_before_anything_is_submitted(project, simulator, vendor):
    simulator.script = lambda call: Answer(call.question, usage=(10, 200))  # $0.505 in a batch
    plain_suite(project, vendor, count=40)
    stopped = project.run("--batch", "--budget", 1)
    assert (stopped.code, simulator.batches) == (3, [])
    assert "budget" in stopped.json["stop_reason"]

    stopped = project.cli("resume", "--json", "--budget", 12)
    assert stopped.code == 3
    assert 10 < stopped.json["usage"]["cost_usd"] <= 12
    assert stopped.json["targets"]["bot"]["passed"] == sum(sizes(simulator))

    finished = project.cli("resume", "--json", "--budget", 100)
    assert (finished.code, finished.json["usage"]["cost_usd"]) == (0, pytest.approx(40 * 0.505))
    assert (sum(sizes(simulator)), live(simulator)) == (40, [])


def test_a_deleted_run_takes_its_rows_along(project, simulator):
    simulator.script = lambda call: Answer(call.question, usage=(10, 4000))
    plain_suite(project, "openai")
    assert project.run("--batch", "--budget", 11).code == 3
    tables = ("batch_runs", "batches", "batch_calls", "batch_bodies", "batch_uses")
    assert all(rows(project, table) for table in tables)
    store = Store()
    store.delete(store.find())
    store.close()
    assert not any(rows(project, table) for table in tables)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--batch", "--redis", "unix://absent.sock"], "drop it or --redis"),
        (["--no-batch", "--batch-deadline", "1"], "drop it or --no-batch"),
        (["--batch-deadline", "nan"], "not a number"),
        (["--budget", "nan"], "not a number"),
    ],
)
def test_options_that_make_no_sense(project, simulator, options, said):
    plain_suite(project, "openai")
    refused = project.run(*options)
    assert (refused.code, simulator.calls) == (2, [])
    assert said in refused.err


def test_a_redis_in_the_environment_is_passed_over(project, simulator, monkeypatch):
    monkeypatch.setenv("EVALFLEET_REDIS_URL", f"unix://{project.folder}/absent.sock")
    plain_suite(project, "openai")
    assert (project.run("--batch").code, sizes(simulator)) == (0, [6])
