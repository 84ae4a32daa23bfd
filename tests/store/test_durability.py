"""Runs survive interruptions, a full disk and pruning, in flat memory."""

import os
import resource
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import EVALFLEET, finish, numbered_cases, wait_until

from evalfleet.pipeline.simulator import Answer, Behaviour
from evalfleet.pipeline.store.store import Store

RECORDED = {"logged": {"recorded": "answer"}}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_resume_finishes_an_interrupted_run_without_its_files(project, simulator, stop):
    simulator.script = lambda call: Answer(text=call.text, usage=[100, 10, 0, 0], delay_s=0.08)
    project.suite(numbered_cases(100), models={"openai:bot": {"price": {"input": 10, "output": 0}}})
    run = project.start("run", "suite.yaml", "--json", "--concurrency", 4)
    wait_until(lambda: len(simulator.calls) >= 40)

    run.send_signal(stop)

    stopped = finish(run)
    (listed,) = project.cli("runs", "--json").json
    for name in ("suite.yaml", "cases.jsonl"):
        (project.folder / name).unlink()
    resumed = project.cli("resume", "--json")
    usage = resumed.json["usage"]
    assert (resumed.code, resumed.json["targets"]["bot"]["passed"]) == (0, 100)
    assert resumed.json["started_at"] == listed["started_at"]
    if stop == signal.SIGKILL:
        assert listed["status"] == "interrupted" and len(simulator.calls) <= 104
    else:
        assert (stopped.code, stopped.json["stop_reason"]) == (3, "interrupted")
        assert (len(simulator.calls), usage["calls"], usage["input_tokens"]) == (100, 100, 10_000)
        assert usage["cost_usd"] == pytest.approx(0.1)


def test_ctrl_c_does_not_wait_for_a_server_that_hangs(project, simulator):
    simulator.models["*"] = Behaviour(faults={"hang": 1})
    project.suite(numbered_cases(3))
    run = project.start("run", "suite.yaml")
    wait_until(lambda: simulator.calls)

    run.send_signal(signal.SIGINT)

    assert finish(run, timeout_s=60).code == 3


def test_a_full_disk_is_a_clear_stop_and_the_store_is_intact(project, simulator):
    simulator.script = lambda call: call.text + os.urandom(10_000).hex()
    project.suite(numbered_cases(300))

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, 2**21))

    stopped = finish(project.start("run", "suite.yaml", "--concurrency", 8, preexec_fn=small_disk))

    assert stopped.code == 3 and "cannot write to the store" in stopped.err and "Traceback" not in stopped.err
    assert Store().db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    assert 0 < sum(trial["status"] == "pass" for trial in project.trials()) < 300
    assert project.cli("resume", "--json").json["targets"]["bot"]["passed"] == 300


def peak_mb(*arguments):
    """Through a small parent, since a child's peak starts from that of the process that forked it."""
    measure = (
        "import os, subprocess as s, sys; print(os.wait4(s.Popen(sys.argv[1:], stdout=s.DEVNULL).pid, 0)[1:])"
    )
    report = subprocess.check_output([sys.executable, "-c", measure, EVALFLEET, *arguments], text=True)
    assert report.startswith("(0,")
    return int(report.partition("ru_maxrss=")[2].partition(",")[0]) / (
        2**20 if sys.platform == "darwin" else 2**10
    )


@pytest.mark.parametrize(("count", "size"), [(12_000, 20_000), (50, 5_000_000)])
def test_memory_stays_below_the_size_of_the_outputs(project, count, size):
    with (project.folder / "cases.jsonl").open("w") as file:
        for n in range(count):
            file.write(f'{{"id": "c{n}", "expected": "x", "answer": "{"x" * size}"}}\n')
    project.suite(targets=RECORDED)

    peaks = [peak_mb("run", "suite.yaml"), peak_mb("export")]

    for path in (project.folder / "cases.jsonl", project.folder / ".evalfleet/runs.db"):
        path.unlink()
    assert max(peaks) < 200 < count * size / 2**20


def test_prune_spares_recent_and_pinned_runs_and_the_baseline(project, monkeypatch):
    def run(*options):
        return project.run(*options).json["run_id"]

    project.suite(numbered_cases(3))
    _, pinned, baseline = run(), run(), run()
    project.cli("pin", pinned)
    project.suite([*numbered_cases(1), {"input": "a", "expected": "b"}])
    run()
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 3 * 86_400)
    project.suite([{"input": "new", "expected": "never"}])
    recent = run()

    assert project.cli("prune", "--days", 2, "--dry-run").out.startswith("Would remove 2 runs")
    assert project.cli("prune", "--days", 2).out == "Removed 2 runs and 4 cached replies.\n"

    assert [listed["run_id"] for listed in project.cli("runs", "--json").json] == [recent, baseline, pinned]
    assert Store().db.execute("SELECT count(*) FROM trials").fetchone() == (7,)
    assert project.cli("cache", "--json").json["disk"]["entries"] == 1


def test_a_store_from_a_newer_release_is_left_alone(project):
    Store().close()
    with sqlite3.connect(project.folder / ".evalfleet/runs.db") as db:
        db.execute("PRAGMA user_version = 999")

    refused = project.cli("runs")

    assert refused.code == 2 and "newer evalfleet" in refused.err


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs a device that is always full")
def test_a_log_that_cannot_be_written_does_not_pass_for_a_failed_gate(project):
    with Path("/dev/full").open("w") as full:
        assert project.start("run", "missing.yaml", stderr=full).wait() == 2
