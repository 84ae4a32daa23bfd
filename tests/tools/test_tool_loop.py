import json

import pytest

from evalfleet.pipeline.simulator import Answer

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"parameters": CITY, "results": [{"when": {"city": "Oslo"}, "result": {"sky": "{{ sky }}"}}]}
TOOLS = '''
from pathlib import Path

def stock(item: str, count: int = 1):
    """Counts an item."""
    with Path("ran").open("a") as file:
        file.write(item + " ")
    if item == "ghost":
        raise KeyError("no such item")
    return {"left": 7}
'''


def calling(name, **arguments):
    return {"name": name, "arguments": arguments}


def play(simulator, *steps):
    """The model makes each step's calls, and then says that it is done."""
    answers = iter([Answer(tool_calls=calls, thinking="Let me see.") for calls in steps])
    simulator.script = lambda call: next(answers, "Done.")


def run(project, tools, api="openai", **target):
    project.write("tools.py", TOOLS)
    cases = [{"id": "a", "input": "Go.", "expected": "Done.", "sky": "snow {{ 1 + 1 }}"}]
    project.suite(cases, targets={"bot": {"model": f"{api}:bot", "tools": tools, **target}})
    finished = project.run("--no-cache")
    assert finished.code != 2, finished.err
    return project.trials()[0]


def results(trial):
    return [(m["content"], m.get("is_error", False)) for m in trial["messages"] if m["role"] == "tool"]


@pytest.mark.parametrize("api", ["openai", "openai-responses", "anthropic"])
def test_the_loop_answers_calls_and_sends_thinking_back(project, simulator, api):
    play(
        simulator,
        [calling("weather", city="Oslo"), calling("stock", item="ghost")],
        [calling("stock", item="ski")],
    )
    trial = run(project, {"weather": WEATHER, "stock": {"function": "tools.py:stock"}}, api)
    assert trial["status"] == "pass"
    assert results(trial) == [
        ('{"sky":"snow {{ 1 + 1 }}"}', False),
        ("'no such item'", True),
        ('{"left":7}', False),
    ]
    asked = [call["id"] for m in trial["messages"] for call in m.get("tool_calls", ())]
    assert asked == [m["tool_call_id"] for m in trial["messages"] if m["role"] == "tool"]
    assert "Let me see." not in json.dumps(trial)
    assert trial["tokens"]["output"] == simulator.ledger["bot"]["output_tokens"]
    body = simulator.calls[1].body
    assert "Counts an item." in str(body["tools"]) and "'required': ['item']" in str(body["tools"])
    if api == "anthropic":
        _, said, answered = body["messages"]
        assert said["content"][0] == {"type": "thinking", "thinking": "Let me see.", "signature": "simulated"}
        assert [(b["tool_use_id"], b.get("is_error")) for b in answered["content"]] == [
            (asked[0], None),
            (asked[1], True),
        ]
    elif api == "openai-responses":
        kinds = [item["type"] for item in body["input"][1:]]
        assert kinds == ["reasoning", *["function_call"] * 2, *["function_call_output"] * 2]
    else:
        assert [m["role"] for m in body["messages"]] == ["user", "assistant", "tool", "tool"]
        assert "is_error" not in str(body)


def test_a_compatible_server_gets_its_reasoning_back(project, simulator):
    call = {"function": {"name": "ping", "arguments": ""}, "extra_content": "signature"}
    message = {"role": "assistant", "reasoning_content": "Hm.", "tool_calls": [call]}
    answers = iter([Answer(body={"choices": [{"message": message}]})])
    simulator.script = lambda call: next(answers, "Done.")
    assert results(run(project, {"ping": {"result": "pong"}})) == [("pong", False)]
    sent = simulator.calls[1].body["messages"][1]
    assert (sent["reasoning_content"], sent["tool_calls"][0]["extra_content"]) == ("Hm.", "signature")


def test_the_model_hears_of_its_mistakes(project, simulator):
    play(simulator, [calling("wether"), calling("weather", city=3), {"name": "weather", "arguments": "{"}])
    (unknown, wrong, broken), failed = zip(*results(run(project, {"weather": WEATHER})), strict=True)
    assert all(failed) and "did you mean 'weather'" in unknown and "$.city" in wrong and "JSON" in broken


def test_a_call_that_no_fixture_answers_is_an_error(project, simulator):
    play(simulator, [calling("weather", city="Rome")])
    trial = run(project, {"weather": WEATHER})
    assert trial["status"] == "error" and "Rome" in trial["error"]


def test_the_step_limit_cuts_a_loop_off(project, simulator):
    play(simulator, *[[calling("stock", item="ski")]] * 9)
    trial = run(project, {"stock": {"function": "tools.py:stock"}}, max_steps=3)
    assert (trial["status"], trial["finish"], len(simulator.calls)) == ("fail", "length", 3)
    assert (project.folder / "ran").read_text() == "ski ski "


def test_recorded_tools_are_replayed_and_writers_never_run(project, simulator):
    tools = {"stock": {"function": "tools.py:stock"}, "order": {"function": "tools.py:stock", "writes": True}}
    steps = [[calling("stock", item="ski"), calling("stock", item="ghost"), calling("order", item="sled")]]
    project.write("tape.jsonl", "")
    play(simulator, *steps)
    assert "no recording" in run(project, tools, recordings="tape.jsonl")["error"]
    assert not (project.folder / "ran").exists()
    play(simulator, *steps)
    assert "2 calls recorded" in project.cli("record", "suite.yaml", "--no-cache").out
    play(simulator, *steps)
    trial = run(project, tools, recordings="tape.jsonl")
    assert results(trial) == [('{"left":7}', False), ("'no such item'", True), ('{"ok":true}', False)]
    assert (project.folder / "ran").read_text() == "ski ghost "


@pytest.mark.parametrize(
    ("tool", "problem"),
    [
        ({}, "nothing answers"),
        ({"result": "{{ missing }}"}, "missing"),
        ({"result": 1, "parameters": {"city": "string"}}, "Schema of an object"),
        ({"result": 1, "function": "tools.py:stock"}, "not both"),
    ],
)
def test_a_broken_tool_is_refused_before_any_call(project, simulator, tool, problem):
    project.suite(
        [{"input": "a", "expected": "a"}], targets={"bot": {"model": "openai:bot", "tools": {"t": tool}}}
    )
    finished = project.run()
    assert (finished.code, simulator.calls) == (2, []) and problem in finished.err
