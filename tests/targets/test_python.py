import pytest
from harness import numbered_cases

from evalfleet.pipeline.simulator import Answer
from evalfleet.schemas.errors import InputError
from evalfleet.schemas.run import RunSpec
from evalfleet.schemas.suite import Suite
from evalfleet.workers.permissions import Permissions
from evalfleet.workers.plan import Plan

WRAPPED = """
import {sdk}
client = {sdk}.{client}(max_retries=0)

def reply(input):
    try:
        client.{create}(model="bot", max_tokens=9, messages=[{{"role": "user", "content": input}}])
    except Exception as error:
        raise ExceptionGroup("the graph failed", [error]) from None
    return input
"""
PYDANTIC_AI = """
from pydantic_ai import Agent, RunContext
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from openai import AsyncOpenAI
from evalfleet.workers.tools.decorator import tool

agent = Agent(OpenAIChatModel("bot", provider=OpenAIProvider(openai_client=AsyncOpenAI(max_retries=0))))

@agent.tool
@tool
def stock(ctx: RunContext, item: str) -> int:
    return 7

async def reply(input):
    return await agent.run(input)
"""


def agent(project, source, count=1, **target):
    project.write("agent.py", source)
    project.suite(numbered_cases(count), targets={"a": {"python": "agent.py:reply", **target}})


def statuses(project):
    return [trial["status"] for trial in project.trials()]


@pytest.mark.parametrize("kind", ["def", "async def"])
@pytest.mark.parametrize("ending", ["raise KeyError('x')", "raise SystemExit(0)", "raise TimeoutError"])
def test_an_exception_fails_its_trial_alone(project, kind, ending):
    agent(project, f"{kind} reply(input):\n if '0' in input: {ending}\n return input", 2)
    assert (project.run().code, statuses(project)) == (1, ["fail", "pass"])


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_hung_function_is_called_once_and_stalls_nobody(project, kind):
    source = f"""
import threading
{kind} reply(input):
    if "0" in input:
        with open("ran", "a") as file: file.write("x")
        threading.Event().wait()
    return input
"""
    agent(project, source, 3, timeout_s=1.5)
    assert (project.run().code, statuses(project)) == (3, ["error", "pass", "pass"])
    assert (project.folder / "ran").read_text() == "x"


def test_concurrency_is_kept(project):
    source = """
import asyncio
inside = []
async def reply(input):
    inside.append(input)
    await asyncio.sleep(0.1)
    most = len(inside)
    inside.pop()
    return str(most)
"""
    agent(project, source, 8, concurrency=2, rpm=600_000)
    project.run()
    assert max(trial["output"] for trial in project.trials()) == "2"


def test_only_a_version_allows_caching(project):
    def calls(**target):
        agent(project, "def reply(input):\n from words import shout\n return shout(input)", **target)
        return project.run().json["usage"]["calls"]

    project.write("words.py", "shout = str")
    project.write("prompt.txt", "one")
    assert [calls(), calls(), calls(version=1), calls(version=1), calls(version="2")] == [1, 1, 1, 0, 1]
    assert [calls(version=["prompt.txt"]), calls(version=["prompt.txt"])] == [1, 0]
    project.write("prompt.txt", "two")
    assert calls(version=["prompt.txt"]) == 1
    project.write("words.py", "shout = str.upper")
    assert (calls(version=["prompt.txt"]), project.trials()[0]["output"]) == (1, "SAY WORD0.")


def test_a_long_lived_process_sees_an_edited_prompt(project):
    project.write("prompts.py", "from pathlib import Path\nPROMPT = Path('prompt.txt').read_text()")
    agent(project, "from prompts import PROMPT\ndef reply(): return PROMPT", version=["prompt.txt"])
    for prompt in ("one", "two"):
        project.write("prompt.txt", prompt)
        project.run()
        assert project.trials()[0]["output"] == prompt


def test_secrets_reach_neither_store_nor_cache(project, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", secret := "tok-0123456789abcdef")
    source = "import os\ndef reply(input):\n key = os.environ['SHOP_TOKEN']\n assert '0' in input, key\n return key"
    agent(project, source, 2, version=1)
    project.run()
    said, crashed = project.trials()
    assert (said["output"], crashed["crash"]) == (
        "[secret SHOP_TOKEN]",
        "AssertionError: [secret SHOP_TOKEN]",
    )
    assert not any(
        secret.encode() in file.read_bytes() for file in project.folder.rglob("*") if file.is_file()
    )


@pytest.mark.parametrize(
    ("sdk", "client", "create"),
    [("openai", "OpenAI", "chat.completions.create"), ("anthropic", "Anthropic", "messages.create")],
)
def test_wrapped_provider_trouble_is_retried_or_an_error(
    project, simulator, quick_retries, sdk, client, create
):
    faults = iter([Answer(fault="overloaded"), Answer(fault="disconnect")])
    simulator.script = lambda call: next(faults, None)
    agent(project, WRAPPED.format(sdk=sdk, client=client, create=create))
    assert (project.run().code, project.trials()[0]["attempts"]) == (0, 3)
    simulator.script = lambda call: Answer(fault="no_quota")
    assert (project.run().code, statuses(project)) == (3, ["error"])
    assert "out of quota" in project.trials()[0]["error"]


def test_a_pydantic_ai_agent_is_recorded_and_evaluated(project, simulator, quick_retries):
    pytest.importorskip("pydantic_ai")

    def model(call):
        last = call.body["messages"][-1]
        if last["role"] == "tool":
            return next(faults, f"We have {last['content']}.")
        return Answer(tool_calls=[{"name": "stock", "arguments": {"item": call.question}}])

    faults = iter([Answer(fault="server_error")])
    simulator.script = model
    project.write("agent.py", PYDANTIC_AI)
    wanted = {"expected": "have 7", "expected_tools": [{"name": "stock", "arguments": {"item": "skis"}}]}
    project.suite(
        [{"input": "skis", **wanted}, {"input": "sleds", **wanted}],
        targets={
            "a": {"python": "agent.py:reply", "recordings": "tape.jsonl", "price": {"input": 1, "output": 5}}
        },
        scorers={"answer": {"type": "contains"}, "route": {"type": "tool_calls"}},
    )
    assert project.cli("record", "suite.yaml").code == 0
    project.write("agent.py", PYDANTIC_AI.replace("return 7", "return 0"))
    faults = iter([Answer(fault="server_error")])
    assert project.run().json["usage"]["cost_usd"] > 0
    trials = project.trials()
    assert [(t["scores"]["answer"]["status"], t["scores"]["route"]["status"]) for t in trials] == [
        ("pass", "pass"),
        ("pass", "fail"),
    ]
    assert sum(trial["attempts"] for trial in trials) == 3


def test_a_parameter_that_nothing_fills_is_refused(project):
    agent(project, "def reply(input, database): ...")
    finished = project.run()
    assert finished.code == 2 and "'database'" in finished.err


@pytest.mark.parametrize("changed", ["agent.py", "near.py", "prompt.txt", "tape.jsonl"])
def test_a_worker_refuses_files_that_differ(project, changed):
    for name in ("near.py", "prompt.txt", "tape.jsonl"):
        project.write(name, "")
    project.write("agent.py", "import near\ndef reply(input): ...")
    target = {"python": "agent.py:reply", "version": ["prompt.txt"], "recordings": "tape.jsonl"}
    spec = RunSpec(suite=Suite(name="s", datasets={"d": {"path": "d.jsonl"}}, targets={"a": target}))
    spec.code = Plan(spec, Permissions.own(project.folder)).toolbox.code.hashes
    with pytest.raises(InputError, match="--allow-code"):
        Plan(spec, Permissions())
    Plan(spec, worker := Permissions(code_folders=(project.folder,)))
    project.write(changed, (project.folder / changed).read_text() + "\n")
    with pytest.raises(InputError, match="not the version"):
        Plan(spec, worker)
