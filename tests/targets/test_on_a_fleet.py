import json
import shutil

from harness import numbered_cases

from evalfleet.pipeline.simulator import Answer

AGENT = """
from evalfleet.workers.tools.decorator import tool

@tool
def look_up(text):
    return open("live.txt").read() + text

def reply(input):
    assert "2" not in input
    return look_up(input)
"""


def model(call):
    last = call.body["messages"][-1]
    if last["role"] == "tool":
        return last["content"]
    return Answer(tool_calls=[{"name": "look_up", "arguments": {"text": call.question}}])


def test_every_kind_of_target_gives_the_same_results_on_a_fleet(project, simulator, fleet, app, monkeypatch):
    def results():
        keys = ("case_id", "target", "status", "output", "scores")
        return [[*map(t.get, keys), [m["content"] for m in t["messages"] or ()]] for t in project.trials()]

    simulator.script = model
    project.write("agent.py", AGENT)
    project.write("echo.sh", "cat")
    loop = {"model": "openai:bot", "tools": {"look_up": {"function": "agent.py:look_up"}}}
    targets = {
        "python": {"python": "agent.py:reply", "recordings": "agent.jsonl"},
        "loop": loop | {"recordings": "loop.jsonl", "conversation": {"turns": ["Again: {{ input }}"]}},
        "http": {"http": app.url, "headers": {"Authorization": "${APP_PASS}"}},
        "command": {"command": "sh echo.sh", "pick": {"output": "input"}},
        "recorded": {"recorded": "log"},
    }
    log = json.dumps([{"type": "ai", "content": "word1."}])
    project.suite(numbered_cases(3, log=log), targets=targets)
    live = project.write("live.txt", "Found: ")
    project.cli("record", "suite.yaml")
    live.unlink()
    monkeypatch.setenv("APP_PASS", "only-on-the-worker")
    assert project.run("--no-cache").code == 1
    embedded = results()
    assert sorted(result[2] for result in embedded) == ["fail"] * 3 + ["pass"] * 12

    code = project.folder / "copy"
    code.mkdir()
    for name in ("agent.py", "echo.sh", "agent.jsonl", "loop.jsonl"):
        shutil.copy(project.folder / name, code)
    fleet.add_worker(
        "--allow-code", code, "--allow-endpoint", f"{app.url}=APP_PASS", "--allow-command", "sh echo.sh"
    )
    monkeypatch.delenv("APP_PASS")
    finished = fleet.run("--no-cache", "--wait", 30)
    assert (finished.code, results()) == (1, embedded), finished.err
