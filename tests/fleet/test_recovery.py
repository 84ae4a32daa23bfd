"""Whatever dies, every case gets one result, and only calls in flight are paid twice."""

import asyncio
import os
import signal
from contextlib import closing, suppress

import psutil
import pytest
from harness import finish, numbered_cases, wait_until

from evalfleet.pipeline.scheduler import fleet as fleet_transport
from evalfleet.pipeline.scheduler.embedded import Embedded
from evalfleet.pipeline.simulator import Behaviour
from evalfleet.pipeline.store.store import Store
from evalfleet.schemas.fleet import Report
from evalfleet.schemas.trial import Output, Trial
from evalfleet.schemas.work import Result
from evalfleet.workers.fleet.link import reports_key

CASES, CONCURRENCY = 300, 8


@pytest.fixture
def ledger(project, simulator):
    simulator.models["*"] = Behaviour(latency_ms=100)
    project.suite(numbered_cases(CASES))
    return lambda kind="answered": simulator.ledger["bot"][kind]


def assert_whole(project, finished):
    assert finished.code == 0, finished.out + finished.err
    assert [(trial["case_id"], trial["status"]) for trial in project.trials()] == [
        (f"c{n}", "pass") for n in range(CASES)
    ]


def test_all_workers_are_killed_and_a_new_one_joins(project, fleet, ledger):
    worker = fleet.add_worker("--concurrency", CONCURRENCY, processes=2)
    run = fleet.start_run()
    wait_until(lambda: ledger() > 60)
    children = psutil.Process(worker.pid).children()

    worker.kill()
    wait_until(lambda: not any(map(_is_running, children)))
    fleet.add_worker()

    assert_whole(project, finish(run))
    assert ledger("repeated") <= 2 * CONCURRENCY


def _is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_frozen_worker_loses_its_cases_and_does_not_pay_for_them_on_waking(project, fleet, ledger):
    frozen = fleet.add_worker("--concurrency", CONCURRENCY, wait=False)
    other = fleet.add_worker("--concurrency", CONCURRENCY, wait=False)
    wait_until(lambda: len(fleet.status()["workers"]) == 2)
    run = fleet.start_run("--no-cache")
    wait_until(lambda: ledger() > 40)

    os.killpg(frozen.pid, signal.SIGSTOP)
    assert_whole(project, finish(run))
    requests = ledger("requests")
    os.killpg(frozen.pid, signal.SIGCONT)

    other.terminate()
    other.wait(60)
    assert fleet.run("--no-cache", "--limit", 5).code == 0, "the woken worker should serve again"
    assert ledger("requests") <= requests + 5 + CONCURRENCY


def test_redis_restarts_empty(project, fleet, ledger):
    fleet.add_worker("--concurrency", CONCURRENCY)
    run = fleet.start_run()
    wait_until(lambda: ledger() > 60)

    fleet.redis.restart_empty()

    finished = finish(run)
    assert_whole(project, finished)
    assert (ledger("repeated"), finished.json["usage"]["calls"]) == (0, CASES)


def test_the_scheduler_is_killed_twice_and_only_one_resume_drives(project, fleet, ledger):
    fleet.add_worker("--concurrency", CONCURRENCY // 2, processes=2)
    driver = fleet.start_run()
    for answered in (40, 140):
        wait_until(lambda answered=answered: ledger() > answered)
        second = project.cli("resume", "--redis", fleet.url)
        assert second.code == 2 and "another process is driving" in second.err
        driver.kill()
        driver.wait()
        driver = project.start("resume", "--json", "--redis", fleet.url)

    finished = finish(driver)
    assert_whole(project, finished)
    assert (ledger("repeated"), finished.json["usage"]["calls"]) == (0, CASES)


def test_every_message_is_delivered_twice(project, fleet, ledger, monkeypatch):
    publish, poll = fleet_transport.publish, fleet_transport.Fleet._poll

    async def poll_twice(self, **options):
        reports, complete = await poll(self, **options)
        return reports + reports, complete

    monkeypatch.setattr(fleet_transport, "publish", lambda *message: [publish(*message) for _ in range(2)])
    monkeypatch.setattr(fleet_transport.Fleet, "_poll", poll_twice)
    fleet.add_worker(processes=2)

    finished = fleet.run("--no-cache")

    assert_whole(project, finished)
    assert ledger("requests") == finished.json["usage"]["calls"] == CASES


def test_sigterm_drains_a_worker(project, fleet, ledger):
    worker = fleet.add_worker("--concurrency", CONCURRENCY)
    run = fleet.start_run("--no-cache")
    wait_until(lambda: ledger() > 20)

    worker.terminate()

    assert worker.wait(60) == 0
    assert ledger() < CASES and fleet.status()["workers"] == []
    fleet.add_worker()
    assert_whole(project, finish(run))
    assert ledger("requests") == CASES


def test_a_case_that_kills_its_worker_is_an_error_and_its_neighbours_get_results(project, fleet):
    project.write(
        "checks.py", "import os\n\ndef check(output, case):\n    return case['id'] != 'c17' or os._exit(9)\n"
    )
    project.suite(
        numbered_cases(60, answer="hello"),
        targets={"logged": {"recorded": "answer"}},
        scorers={"own": {"type": "python", "function": "checks.py:check"}},
    )
    fleet.add_worker("--allow-code", project.folder)

    assert fleet.run().code == 3

    not_passed = [trial for trial in project.trials() if trial["status"] != "pass"]
    assert [(trial["case_id"], trial["status"]) for trial in not_passed] == [("c17", "error")]
    assert "killed its worker" in not_passed[0]["error"]


def test_a_cases_own_scorer_that_the_worker_may_not_run_stops_the_run(project, fleet):
    project.write("checks.py", "def check(output, case):\n    return True\n")
    project.suite(numbered_cases(2, scorers={"own": {"type": "python", "function": "checks.py:check"}}))
    fleet.add_worker()

    stopped = finish(fleet.start_run("--wait", 1), timeout_s=20)

    assert stopped.code == 3 and "--allow-code" in stopped.json["stop_reason"]


def test_a_resume_collects_the_reports_that_have_filled_redis(project, fleet, ledger):
    run_id = fleet.run("--wait", 0.1).json["run_id"]
    trial = Trial(target="bot", output=Output(text="kept"))
    report = Report(
        drive="d", worker="w", source="s", results=[Result(position=0, revision=0, trials=[trial])]
    )
    fleet.redis.client.rpush(reports_key(run_id), report.model_dump_json())
    fleet.redis.client.config_set("maxmemory", 1)

    stopped = project.cli("resume", "--json", "--redis", fleet.url, "--wait", 0.4)

    assert stopped.code == 3 and "maxmemory" in stopped.json["stop_reason"]
    assert project.trials()[0]["output"] == "kept"
    assert fleet.status()["workers"] == []


def test_a_resume_that_is_slow_to_start_is_not_stopped_by_an_old_cancel(project, simulator, monkeypatch):
    async def slow_start(self):
        await asyncio.sleep(0.3)
        yield []

    project.suite(numbered_cases(1))
    project.run()
    with closing(Store()) as store:
        store.update(store.find(), cancelled=True)
    monkeypatch.setattr(Embedded, "start", slow_start)

    assert project.cli("resume", "--json").json["stop_reason"] is None
