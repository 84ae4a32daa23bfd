"""A newcomer's first commands."""

import json
import re
import subprocess
import sys

import pytest
from harness import ROOT, finish, numbered_cases, shared_data

from evalfleet.pipeline.simulator.scenario import load_models


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from evalfleet.pipeline.cli import evalfleet as e; e(['--help'], standalone_mode=False)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code + "; print(*sys.modules)"], capture_output=True, text=True
    )
    assert "rescore" in done.stdout, done.stderr
    heavy = {"pydantic", "openai", "anthropic", "celery", "redis", "jinja2", "yaml", "numpy", "asyncio"}
    assert heavy.isdisjoint(done.stdout.splitlines()[-1].split())


def test_the_starter_runs_from_another_folder_with_no_call(project, simulator):
    assert "evalfleet run 'my evals/suite.yaml'" in project.cli("init", "my evals").out
    result = project.cli("run", "my evals/suite.yaml", "--json")
    assert (result.code, result.json["targets"]["logged"]["passed"], simulator.calls) == (0, 5, [])
    assert (
        json.loads((project.folder / "my evals/suite.schema.json").read_text()) == project.cli("schema").json
    )


def test_the_starters_comments_are_valid_once_switched_on(project):
    project.cli("init")
    text = (project.folder / "suite.yaml").read_text()
    project.write("suite.yaml", re.sub(r"(?m)^( *)# (?= *\w+:)", r"\1", text))
    assert project.cli("check", "suite.yaml", "--json").json["usage"]["calls"] == 6 + 12


def test_init_overwrites_nothing(project):
    project.write("cases.jsonl", "mine")
    assert project.cli("init").code == project.cli("init", "cases.jsonl/inside").code == 2
    assert [(path.name, path.read_text()) for path in project.folder.iterdir()] == [("cases.jsonl", "mine")]


def test_a_project_with_modules_named_like_ours_and_code_that_prints(project):
    project.write("schemas.py", "LIMIT = 200")
    project.write("pipeline.py", "from schemas import LIMIT\ndef fits(text): return len(text) < LIMIT")
    project.write(
        "graders.py",
        """
import atexit, os, sys
import pipeline
print("noise on import")
atexit.register(print, "noise at exit")
def grade(output, case):
    print("noise in a call")
    print("noise around redirection", file=sys.__stdout__)
    os.system("echo noise from a child")
    return pipeline.fits(output)
""",
    )
    assert finish(project.start("init")).code == 0
    scorers = {"own": {"type": "python", "function": "graders.py:grade"}}
    project.suite(targets={"logged": {"recorded": "answer"}}, scorers=scorers)
    result = finish(project.start("run", "suite.yaml", "--json"))
    assert (result.code, result.json["targets"]["logged"]["passed"]) == (0, 6)
    assert result.err.count("noise") == 2 + 3 * 6
    assert finish(project.start("check", "suite.yaml", "--json")).json["cases"] == 6


def test_the_demo_passes(project, simulator):
    example = ROOT / "examples/support"
    simulator.models = load_models(example / "simulator.yaml", {"latency_ms": 0, "rpm": None, "faults": {}})
    result = project.cli("run", example / "suite.yaml", "--json")
    assert (result.code, result.json["status"]) == (0, "passed")
    assert result.json["targets"]["candidate"]["passed"] > result.json["targets"]["current"]["passed"]


def test_gsm8k_matches_its_published_grades(project):
    path = shared_data("gsm8k.jsonl")
    project.suite(
        datasets={"gsm8k": str(path)},
        targets={name: {"recorded": name} for name in ("small", "large")},
        scorers={"total": {"type": "number", "pattern": "(?m)^A: *(.+)$", "value": "{{ expected }}"}},
        gates=[{"no_regression": True}],
    )
    result = project.run()
    small, large = result.json["targets"].values()
    comparison = result.json["comparisons"][0]
    assert result.code == 1
    assert (small["passed"], large["passed"], comparison["improved"], comparison["regressed"]) == (
        515,
        458,
        152,
        209,
    )
    assert comparison["p_value"] == pytest.approx(0.00315066, abs=1e-8)
    assert small["interval"] + large["interval"] == pytest.approx(
        [0.364474, 0.417057, 0.322017, 0.373336], abs=1e-6
    )
    rows = {row["id"]: row for row in map(json.loads, path.read_bytes().splitlines())}
    for trial in project.trials():
        assert (trial["status"] == "pass") == rows[trial["case_id"]][f"{trial['target']}_correct"]


def test_the_users_objects_are_closed_at_exit(project):
    project.write(
        "agent.py",
        """
class Diary:
    def __init__(self):
        self.file, self.cycle = open("diary.txt", "w"), self
    def __del__(self):
        self.file.write("closed")
        self.file.close()
diary = Diary()
def reply(input):
    return input
""",
    )
    project.suite(numbered_cases(1), targets={"agent": {"python": "agent.py:reply"}})
    result = finish(project.start("check", "suite.yaml"))
    assert (result.code, result.err, (project.folder / "diary.txt").read_text()) == (0, "", "closed")
    assert "1 case, 1 trial." in result.out


def test_compare_takes_the_same_suites_run_before(project):
    def run(name, answer):
        project.suite(numbered_cases(1, answer=answer), name=name, targets={"logged": {"recorded": "answer"}})
        return project.run().json["run_id"]

    run("ours", "wrong")
    assert "no finished run before" in project.cli("compare").err
    before, _, latest = run("ours", "word0."), run("other", "wrong"), run("ours", "wrong")
    summary = project.cli("compare", "--json").json
    comparison = summary["comparisons"][0]
    assert summary["run_id"] == latest
    assert (comparison["baseline"], comparison["regressed"]) == (f"logged@{before}", 1)


@pytest.mark.parametrize(
    ("command", "fix"),
    [
        ("simulate -- run suite.yaml", "as in -- evalfleet run"),
        ("scheduler suite.yaml", "this is a suite; name it in a file of schedules"),
        ("sample log.jsonl --size 1 --out week.jsonl --patterns-only", "--column timestamp=time"),
        ("run suite.yaml --budget 0", "not a number above 0"),
    ],
)
def test_a_slip_is_answered_with_its_fix(project, command, fix):
    project.suite(numbered_cases(1))
    project.write("log.jsonl", [{"when": "2026-03-07T10:00:00Z", "input": "Hi", "output": "Hello"}])
    result = project.cli(*command.split())
    assert result.code == 2
    assert fix in result.err


def test_the_scheduler_says_that_nothing_is_due(project):
    project.suite(numbered_cases(1))
    project.write("schedules.yaml", {"yearly": {"suite": "suite.yaml", "cron": "0 2 1 1 *"}})
    assert "Nothing is due" in finish(project.start("scheduler", "schedules.yaml", "--once")).err


@pytest.mark.parametrize(("failures", "more"), [(1, False), (30, True)])
def test_the_summary_says_when_it_shows_only_some_failures(project, failures, more):
    project.suite(numbered_cases(failures, answer="wrong"), targets={"logged": {"recorded": "answer"}})

    assert ("shows the rest" in project.cli("run", "suite.yaml").out) is more


def test_compare_needs_a_key_only_if_it_asks_a_judge(project, monkeypatch):
    def run(criterion):
        project.suite(
            numbered_cases(1, answer=f"{criterion} word0."),
            targets={"logged": {"recorded": "answer"}},
            judges={"cheap": "openai:judge"},
            models={"openai:judge": {"api_key_env": "JUDGE_KEY"}},
            scorers={"quality": {"type": "rubric", "criteria": [criterion]}},
        )
        return project.run().json["run_id"]

    monkeypatch.setenv("JUDGE_KEY", "secret")
    other_rubric, same_rubric, _ = run("It is kind."), run("It is right."), run("It is right.")
    monkeypatch.delenv("JUDGE_KEY")

    assert project.cli("compare", same_rubric).code == 0
    stopped = project.cli("compare", other_rubric, "--json")
    assert stopped.code == 3 and "JUDGE_KEY" in stopped.json["stop_reason"]
