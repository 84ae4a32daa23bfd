"""Real schedulers, and the processes that they start."""

import os
import signal
import time

import pytest
from harness import finish, numbered_cases, wait_until

from evalfleet.pipeline.schedules.attempt import MOST_ATTEMPTS
from evalfleet.pipeline.schedules.state import schedule_states

AGENT = """
import asyncio, os, pathlib

async def reply(question):
    if "word0" not in question:
        pathlib.Path("pid.new").write_text(str(os.getpid()))
        os.rename("pid.new", "pid")
        while pathlib.Path("hold").exists():
            await asyncio.sleep(0.02)
    with open("asked", "a") as asked:
        print(question, file=asked)
    return question
"""


@pytest.fixture
def held(project, nightly):
    """A due slot, whose run has one case that waits for the file `hold` to go."""
    project.write("agent.py", AGENT)
    project.suite(numbered_cases(2), targets={"bot": {"python": "agent.py:reply"}})
    nightly.schedule()
    nightly.wait(days=9)
    return project.write("hold", "")


def running_process(project, nightly):
    wait_until(lambda: any(run.progress and run.progress.done for run in nightly.store.running()))
    return int((project.folder / "pid").read_text())


def once(project):
    assert project.cli("scheduler", "schedules.yaml", "--once").code == 0


def test_two_schedulers_catch_up_once_never_overlap_and_resume_a_killed_run(project, nightly, held):
    schedulers = [project.start("scheduler", "schedules.yaml") for _ in range(2)]
    for scheduler in schedulers:
        assert "is ready" in scheduler.stderr.readline()
    child = running_process(project, nightly)
    (state,) = schedule_states(nightly.store)
    assert state.last_slot < time.time() < state.next_due == state.last_slot + 86_400
    assert (state.name, state.suite, state.in_progress) == ("nightly", "test", True)
    nightly.wait(days=3)
    once(project)
    assert [run.id for run in nightly.runs()] == [state.run_id]
    os.kill(child, signal.SIGKILL)
    held.unlink()
    wait_until(lambda: len(nightly.runs()) == 2 and nightly.slots.last().closed)
    later, first = nightly.runs()
    assert (first.id, first.verdict, later.verdict) == (state.run_id, "passed", "passed")
    assert first.finished_at < later.started_at
    assert len((project.folder / "asked").read_text().splitlines()) == 4
    for scheduler in schedulers:
        scheduler.terminate()
        assert finish(scheduler).code == 0
    assert len(nightly.runs()) == 2


def test_stopping_the_scheduler_costs_no_attempt_and_the_next_one_goes_on(project, nightly, held):
    scheduler = project.start("scheduler", "schedules.yaml")
    running_process(project, nightly)
    scheduler.terminate()
    assert finish(scheduler).code == 0
    assert (nightly.slots.last().attempts, nightly.runs()[0].stop_reason) == (0, "interrupted")
    held.unlink()
    once(project)
    assert [run.verdict for run in nightly.runs()] == ["passed"]


def test_a_cancelled_run_stays_cancelled(project, nightly, held):
    scheduler = project.start("scheduler", "schedules.yaml", "--once")
    running_process(project, nightly)
    project.cli("cancel")
    assert finish(scheduler).code == 0
    assert nightly.slots.last_report().problems[0] == "cancelled"
    assert not nightly.slots.is_due(time.time() + 3600)


def test_code_that_always_kills_its_process_is_given_up_on(project, nightly, held, hook):
    project.write("agent.py", "import os\ndef reply(question):\n    os._exit(9)\n")
    nightly.schedule(webhook={"url_env": "HOOK"})
    once(project)
    slot = nightly.slots.last()
    assert (slot.closed, slot.attempts, hook.posts) == (False, 1, [])
    nightly.slots.update(slot, attempts=MOST_ATTEMPTS, retry_at=0)
    once(project)
    assert nightly.slots.last().closed
    assert "given up" in hook.posts[0]["problems"][0]


def test_a_new_or_retimed_schedule_has_missed_nothing(project, nightly, held):
    nightly.schedule(timezone="Etc/GMT-1")
    once(project)
    assert nightly.runs() == []
    assert schedule_states(nightly.store)[0].last_slot is None
