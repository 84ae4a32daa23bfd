import asyncio
import subprocess
import sys
import time

import pytest
from harness import EVALFLEET, numbered_cases
from hypothesis import given, settings
from hypothesis import strategies as st

from evalfleet.pipeline.simulator import Answer, Behaviour, Simulator
from evalfleet.schemas.base import digest
from evalfleet.schemas.errors import RunStopped
from evalfleet.schemas.models import ModelSettings
from evalfleet.schemas.run import RunSpec
from evalfleet.workers.calls.cache import DiskCache
from evalfleet.workers.calls.caller import Call, Caller
from evalfleet.workers.calls.gateway import Gateway
from evalfleet.workers.limiter.ledger import LocalLedger
from evalfleet.workers.permissions import Permissions
from evalfleet.workers.providers.model import LanguageModel


def counts(finished):
    return finished.json["usage"]["calls"], finished.json["usage"]["cached"]


def bot(**params):
    return {"bot": {"model": "openai:bot", "params": params}}


def test_what_changes_the_request_misses_and_nothing_else_does(project, simulator, monkeypatch):
    project.suite(numbered_cases(3), targets=bot(seed=1, temperature=0))
    assert counts(project.run()) == (3, 0)

    monkeypatch.setenv("OPENAI_API_KEY", "another-key")
    project.suite(targets=bot(temperature=0, seed=1))
    assert counts(project.run()) == (0, 3)

    project.suite(targets=bot(temperature=0, seed=2))
    assert counts(project.run()) == (3, 0)

    with Simulator() as elsewhere:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{elsewhere.url}/v1")
        assert counts(project.run()) == (3, 0)


def test_each_repeat_is_its_own_call_and_its_own_entry(project, simulator):
    simulator.script = lambda call: f"draw {len(simulator.calls)}"
    project.suite(numbered_cases(1))

    assert counts(project.run("--repeats", 3, "--concurrency", 1)) == (3, 0)
    first = [trial["output"] for trial in project.trials()]
    assert counts(project.run("--repeats", 4)) == (1, 3)

    assert len(set(first)) == 3
    assert [trial["output"] for trial in project.trials()][:3] == first


def test_identical_requests_in_flight_share_one_call(project, simulator):
    simulator.script = lambda call: Answer(text="word", delay_s=0.1)
    project.suite(numbered_cases(10, input="same", expected="word"))

    assert counts(project.run("--no-cache")) == (1, 9)


def test_a_bad_answer_is_cached_and_an_error_is_not(project, simulator):
    simulator.script = lambda call: Answer(status=400) if "word0" in call.text else "wrong"
    project.suite(numbered_cases(2))
    project.run()
    simulator.script = None

    assert counts(project.run()) == (1, 1)
    assert [trial["status"] for trial in project.trials()] == ["pass", "fail"]


def test_no_cache_neither_reads_nor_writes(project):
    project.suite(numbered_cases(2))
    assert [counts(project.run(*flag)) for flag in (["--no-cache"], [], ["--no-cache"])] == [(2, 0)] * 3


def test_a_cached_run_spends_nothing_and_says_what_it_saved_and_how_old_that_is(project, monkeypatch):
    project.suite(numbered_cases(2), models={"openai:bot": {"price": {"input": 1, "output": 5}}})
    paid = project.run().json["usage"]["cost_usd"]
    first = project.trials()
    now = time.time

    monkeypatch.setattr(time, "time", lambda: now() + 6 * 86_400)
    usage = project.run().json["usage"]
    assert (usage["cost_usd"], usage["saved_usd"]) == (0, pytest.approx(paid)) and paid > 0
    assert usage["oldest_cached_s"] == pytest.approx(6 * 86_400, abs=600)
    assert project.trials() == first, "latency and cost are those of the original call"

    monkeypatch.setattr(time, "time", lambda: now() + 8 * 86_400)
    assert counts(project.run()) == (2, 0)


def test_a_cached_run_waits_for_no_sdk(project):
    project.suite(numbered_cases(2))
    project.run()

    command = [sys.executable, "-X", "importtime", EVALFLEET, "run", "suite.yaml"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr

    assert "pydantic" in imports and "httpx2" not in imports


def test_the_cache_command_shows_and_clears(project):
    project.suite(numbered_cases(4))
    project.run()

    assert project.cli("cache", "--json").json["disk"]["entries"] == 4
    assert project.cli("cache", "clear").out.startswith("0 replies")
    assert counts(project.run()) == (4, 0)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | st.text("ab\"',:あ", max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("abc", max_size=2), inner, max_size=3)
    ),
    max_leaves=6,
)


def canonical(value, reverse=False):
    if isinstance(value, dict):
        return {key: canonical(value[key], reverse) for key in sorted(value, reverse=reverse)}
    return [canonical(item, reverse) for item in value] if isinstance(value, list) else value


@settings(derandomize=True, max_examples=150, deadline=None)
@given(VALUES, VALUES)
def test_a_digest_depends_on_content_and_not_on_key_order(left, right):
    assert digest(left) == digest(canonical(left, reverse=True))
    assert (digest(left) == digest(right)) == (repr(canonical(left)) == repr(canonical(right)))


def test_a_call_that_shares_another_runs_request_obeys_its_own_stop(simulator, tmp_path):
    simulator.models["*"] = Behaviour(faults={"hang": 1})
    spec = RunSpec(suite={"name": "s", "datasets": {"d": "d.csv"}, "targets": {"bot": {}}})
    model = LanguageModel("openai:bot", ModelSettings(), Permissions())
    call = Call(model, {"model": "bot", "messages": [{"role": "user", "content": "hi"}]}, "target", "bot", 0)

    async def scenario():
        gateway = Gateway(DiskCache(tmp_path), LocalLedger())
        callers = [Caller(gateway, spec), Caller(gateway, spec)]
        leader, follower = (asyncio.create_task(caller.call(call)) for caller in callers)
        await asyncio.sleep(0)
        callers[1].brake.pull("interrupted", grace_s=0)
        with pytest.raises(RunStopped):
            await follower
        assert not leader.done()
        leader.cancel()
        await gateway.close()

    asyncio.run(scenario())
