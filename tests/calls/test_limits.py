import asyncio
import heapq
import math
import random

import pytest
from harness import numbered_cases

from evalfleet.pipeline.simulator import Answer, Behaviour
from evalfleet.schemas.models import ModelSettings
from evalfleet.schemas.reply import Tokens
from evalfleet.workers.limiter.pace import Knowledge, View, after_refusal, pace_earned, rates
from evalfleet.workers.limiter.slots import Slots
from evalfleet.workers.permissions import Permissions
from evalfleet.workers.providers.failures import stated_limits
from evalfleet.workers.providers.model import LanguageModel


@pytest.mark.parametrize("model", ["openai:bot", "anthropic:bot"])
def test_a_limit_is_learned_from_headers(project, simulator, model):
    simulator.models["*"] = Behaviour(rpm=3000, burst_s=1, latency_ms=20)
    project.suite(numbered_cases(150), targets={"bot": {"model": model}})

    assert project.run().code == 0
    assert simulator.ledger["bot"]["refused"] <= 1


def test_waiting_for_the_limiter_is_not_charged_to_the_deadline_or_the_retries(project, simulator):
    project.suite(numbered_cases(8), models={"openai:bot": {"rpm": 120, "timeout_s": 2, "retries": 0}})

    usage = project.run().json["usage"]

    assert (usage["calls"], usage["retries"], len(simulator.calls)) == (8, 0, 8)
    assert usage["parts"][0]["limiter_wait_s"] > 8


def test_models_that_share_a_quota_keep_to_a_share_of_it_together(project, simulator):
    settings = {"rpm": 2400, "quota": "family", "share": 0.5}
    targets = {name: {"model": f"openai:{name}"} for name in "ab"}
    project.suite(numbered_cases(20), targets=targets, models={f"openai:{name}": settings for name in "ab"})

    usage = project.run().json["usage"]

    # Forty calls at twenty a second wait 30 s in all; apart, or at the full limit, they would wait 11 s.
    assert sum(part["limiter_wait_s"] for part in usage["parts"]) > 25


def test_concurrency_is_the_most_calls_in_flight(project, simulator):
    simulator.models["*"] = Behaviour(latency_ms=100)
    project.suite(numbered_cases(30))

    project.run("--concurrency", 5)

    assert simulator.ledger["bot"]["peak_in_flight"] == 5


def test_concurrency_adapts_to_a_server_that_takes_few_calls_at_once(project, simulator):
    simulator.models["*"] = Behaviour(max_concurrent=6, latency_ms=30)
    project.suite(numbered_cases(300))

    assert project.run().code == 0
    assert simulator.ledger["bot"]["refused"] < 100


def test_a_budget_stops_the_run_within_the_calls_in_flight(project, simulator):
    simulator.script = lambda call: Answer(text=call.text, usage=[1000, 0, 0, 0], delay_s=0.01)
    project.suite(numbered_cases(100), models={"openai:bot": {"price": {"input": 10, "output": 0}}})

    assert project.run("--budget", 0.2, "--concurrency", 4).code == 3
    assert 20 <= len(simulator.calls) <= 24
    assert project.cli("resume").code == 3 and len(simulator.calls) <= 24, "the budget covers the whole run"
    assert project.cli("resume", "--budget", 2).code == 0 and len(simulator.calls) == 100


def test_a_budget_needs_a_price(project, simulator):
    project.suite(numbered_cases(2))

    refused = project.run("--budget", 1)

    assert refused.code == 2 and "price of openai:bot" in refused.err and not simulator.calls


def test_each_provider_is_charged_by_its_own_accounting():
    def charge(name, cap):
        model = LanguageModel(name, ModelSettings(), Permissions())
        return model.charge(
            {"max_tokens": cap}, Tokens(input=1205, output=50, cache_read=1000, cache_write=200)
        )

    assert charge("anthropic:m", 8000) == {
        "requests": 1,
        "tokens": 255,
        "input-tokens": 205,
        "output-tokens": 50,
    }
    assert [charge("openai:m", cap)["tokens"] for cap in (100, 8000)] == [1255, 8000]


@pytest.mark.parametrize(
    ("headers", "limits"),
    [
        ({"x-ratelimit-limit-requests": "-1", "x-ratelimit-limit-tokens": "0"}, {}),
        ({"x-ratelimit-limit-requests": "nan", "x-ratelimit-limit-tokens": "lots"}, {}),
        ({"x-ratelimit-limit-tokens": "900", "x-ratelimit-limit-project-tokens": "500"}, {"tokens": 500}),
        (
            {"anthropic-ratelimit-tokens-limit": "400", "anthropic-ratelimit-output-tokens-limit": "400"},
            {"output-tokens": 400},
        ),
    ],
)
def test_limit_headers(headers, limits):
    assert stated_limits(headers) == limits


@pytest.mark.parametrize("burst_s", [1, 2, 10])
@pytest.mark.parametrize("limit", [2, 20, 200])
def test_a_hidden_limit_is_found_from_refusals_alone(limit, burst_s):
    """Against a token bucket, on a clock of the test's own."""
    chance, knowledge, replies = random.Random(0), Knowledge(), []
    now, level, sent, earned, accepted = 1.0, limit * burst_s, 0, 0, 0
    while accepted < 3000:
        while replies and replies[0] <= now:
            heapq.heappop(replies)
            earned += pace_earned(0.4)
        view = View(now, 1.0, sent, earned, knowledge)
        sent += 1
        if level >= 1:
            level, accepted = level - 1, accepted + 1
            heapq.heappush(replies, now + chance.lognormvariate(math.log(0.4), 0.4))
            step_s = 1 / rates(view, {}, ModelSettings())["pace"]
        else:
            knowledge, step_s = after_refusal(view, 1, limits_known=False), 1
        now, level = now + step_s, min(limit * burst_s, level + step_s * limit)

    assert accepted / (now - 1) > 0.85 * limit
    assert (sent - accepted) / sent < 0.03


def test_a_fault_in_the_limiter_stops_the_run_and_does_not_hang_it(project, monkeypatch):
    monkeypatch.setattr("evalfleet.workers.limiter.ledger.LocalLedger.book", None)
    project.suite(numbered_cases(3))

    stopped = project.run()

    assert stopped.code == 3 and "the limiter failed" in stopped.json["stop_reason"]


def test_lanes_take_all_the_free_slots_at_once_and_in_turn():
    async def scenario():
        slots, taken = Slots(0), []

        async def lane(name):
            while True:
                await slots.acquire()
                taken.append(name)

        lanes = [asyncio.create_task(lane(name)) for name in "ab"]
        for _ in range(4):
            await asyncio.sleep(0)
            for _ in range(3):
                slots.release()
        await asyncio.sleep(0)
        for task in lanes:
            task.cancel()
        return "".join(taken)

    assert asyncio.run(scenario()) == "aaabbbaaabbb"
