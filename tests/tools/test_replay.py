import json
import subprocess
import sys

import pytest

HEADER = {"format": "evalfleet-recordings", "version": 1}
TOOLS = """
import asyncio, threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from evalfleet.workers.tools.decorator import tool

seen = Counter()

def note(name):
    with Path("ran").open("a") as file:
        file.write(name + "\\n")

@dataclass
class Hit:
    text: str

class Missing(Exception):
    def __init__(self, what, code):
        super().__init__(f"{what} is missing ({code})")

@tool
def search(query: str) -> Hit:
    note("search")
    seen[query] += 1
    return Hit(f"{query}#{seen[query]}")

@tool
async def fetch(page):
    note("fetch")
    raise Missing(page, 404)

@tool(writes=True, result=lambda item: f"booked {item}")
def book(item):
    note("book")
"""
AGENT = """
async def reply(input):
    first = search(input).text
    await asyncio.sleep(0.01)
    with ThreadPoolExecutor() as pool:
        second = pool.submit(search, query=input).result().text
    try:
        await fetch(input)
    except Missing as error:
        return f"{first} {second} {error} {book(input)}"
"""


@pytest.fixture
def agent(project):
    def write(source=AGENT, count=1, tools=TOOLS, **target):
        project.write("agent.py", tools + source)
        cases = [
            {"id": f"c{n}", "input": f"q{n}", "expected": f"q{n}#1 q{n}#2 q{n} is missing (404) booked q{n}"}
            for n in range(count)
        ]
        project.suite(
            cases, targets={"a": {"python": "agent.py:reply", "recordings": "tape.jsonl", **target}}
        )

    return write


def ran(project):
    file = project.folder / "ran"
    return file.read_text().split() if file.exists() else []


def test_replay_goes_by_case_arguments_and_order_under_concurrency(project, agent):
    agent(count=20)
    assert "evalfleet record" in project.run().err
    assert project.cli("record", "suite.yaml").code == 0
    tape = (project.folder / "tape.jsonl").read_text()
    assert json.loads(tape.splitlines()[0]) == HEADER and len(tape.splitlines()) == 61
    assert project.run("--repeats", 2).json["targets"]["a"]["failed"] == 0
    assert {trial["status"] for trial in project.trials()} == {"pass"}
    calls = [call["function"] for m in project.trials()[0]["messages"] for call in m.get("tool_calls", ())]
    assert [call["name"] for call in calls] == ["search", "search", "fetch", "book"]
    assert calls[0]["arguments"] == calls[1]["arguments"] == '{"query":"q0"}'
    assert "0 calls recorded" in project.cli("record", "suite.yaml").out
    assert (project.folder / "tape.jsonl").read_text() == tape
    assert sorted(ran(project)) == ["fetch"] * 20 + ["search"] * 40


def test_a_missing_recording_is_an_error_even_if_the_agent_hides_it(project, agent):
    agent(
        "def reply(case):\n try: search('a'), search('a')\n except Exception: pass\n return case['expected']"
    )
    once = {"tool": "search", "arguments": {"query": "a"}, "call": 1, "result": {"text": "x"}}
    project.write("tape.jsonl", [HEADER, once])
    assert project.run().code == 3
    assert "call 2 of search" in project.trials()[0]["error"]
    project.write("tape.jsonl", [HEADER, once | {"call": None}])
    assert (project.run().code, ran(project)) == (0, [])


def test_a_tool_on_a_stray_thread_does_not_run(project, agent):
    source = """
def quietly():
    try: book("x")
    except RuntimeError: pass

def reply(case):
    thread = threading.Thread(target=quietly)
    thread.start(), thread.join()
    return case["expected"]
"""
    agent(source, recordings=None)
    assert (project.run().code, ran(project)) == (3, [])
    assert "belongs to no trial" in project.trials()[0]["error"]


def test_stale_recordings_are_reported_and_refreshed(project, agent):
    def reasons(*options):
        finished = project.cli("stale", "suite.yaml", "--json", *options)
        assert finished.code == (1 if finished.json["stale"] else 0)
        return [finding["reason"] for finding in finished.json["findings"]]

    agent()
    project.cli("record", "suite.yaml")
    agent(tools=TOOLS + "# a fresh start\n")
    assert reasons("--live") == []
    agent(tools=TOOLS.replace("query", "words").replace("def fetch", "def fetch_page"))
    gone, *renamed = reasons()
    assert "did you mean 'fetch_page'" in gone and ["no longer fit" in r for r in renamed] == [True, True]
    agent(tools=TOOLS.replace("text: str", "text: int"))
    assert len(reasons()) == 2
    agent(tools=TOOLS.replace("404", "410"))
    assert reasons() == [] and "410" in reasons("--live")[0]
    assert "3 calls recorded" in project.cli("record", "suite.yaml", "--refresh").out
    assert "404" not in (project.folder / "tape.jsonl").read_text()
    assert "book" not in ran(project)


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        ([HEADER | {"version": 2}], "version 2"),
        ([{"id": "a", "input": "a dataset"}], "not a file of recordings"),
        ([HEADER, {"tool": "search"}], "tape.jsonl:2"),
    ],
)
def test_a_file_that_is_not_ours_is_refused_and_left_alone(project, agent, lines, problem):
    agent()
    before = project.write("tape.jsonl", lines).read_text()
    for finished in (project.run(), project.cli("record", "suite.yaml")):
        assert finished.code == 2 and problem in finished.err
    assert (project.folder / "tape.jsonl").read_text() == before


def test_in_production_the_decorator_only_runs_the_function(project):
    source = TOOLS + "book('x')\nimport sys\nassert not {'pydantic', 'orjson'} & set(sys.modules)"
    subprocess.run([sys.executable, project.write("app.py", source)], check=True)
    assert ran(project) == ["book"]


def test_cases_that_share_an_id_have_recordings_of_their_own(project):
    source = "def reply(input):\n return f'{input} {search(\"same\").text}'"
    project.write("agent.py", TOOLS + source)
    for number, name in enumerate("ab", 1):
        project.write(f"{name}.jsonl", [{"id": "1", "input": name, "expected": f"{name} same#{number}"}])
    targets = {"a": {"python": "agent.py:reply", "recordings": "tape.jsonl"}}
    project.suite(datasets={"a": "a.jsonl", "b": "b.jsonl"}, targets=targets)
    for name in "ab":
        assert "1 call" in project.cli("record", "suite.yaml", "--dataset", name).out
    assert (project.run().code, project.run("--dataset", "b").code, ran(project)) == (0, 0, ["search"] * 2)
