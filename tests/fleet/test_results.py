"""A fleet gives the embedded run's results, and shares what it has."""

import pytest
from harness import finish, numbered_cases, shared_data, wait_until

from evalfleet.pipeline.simulator import Answer, Behaviour


def test_gsm8k_on_two_workers_equals_the_published_grades_and_the_embedded_run(project, fleet):
    project.suite(
        datasets={"gsm8k": str(shared_data("gsm8k.jsonl"))},
        targets={"small": {"recorded": "small"}, "large": {"recorded": "large"}},
        scorers={"total": {"type": "number", "pattern": "(?m)^A: *(.+)$", "value": "{{ expected }}"}},
    )
    fleet.add_worker(processes=2)
    wait_until(lambda: len(fleet.status()["workers"]) == 2)

    summary = fleet.run().json

    small, large, change = summary["targets"]["small"], summary["targets"]["large"], summary["comparisons"][0]
    assert (small["passed"], large["passed"], change["improved"], change["regressed"]) == (515, 458, 152, 209)
    assert change["p_value"] == pytest.approx(0.00315066, abs=5e-9)
    assert small["interval"] == pytest.approx([0.364474, 0.417057], abs=5e-7)
    assert large["interval"] == pytest.approx([0.322017, 0.373336], abs=5e-7)
    on_fleet = project.trials()
    assert project.run().json["slices"] == summary["slices"]
    assert project.trials() == on_fleet


def test_a_small_run_spreads_out_and_a_worker_with_an_empty_disk_gets_the_cache_hits(
    project, fleet, simulator
):
    project.suite(numbered_cases(20))
    first = [fleet.add_worker(env={"OPENAI_API_KEY": f"key-of-worker-{n}"}, wait=False) for n in range(2)]
    wait_until(lambda: len(fleet.status()["workers"]) == 2)

    assert fleet.run().json["usage"]["calls"] == 20
    assert len({_key(call) for call in simulator.calls}) == 2

    for worker in first:
        worker.terminate()
    assert [worker.wait(60) for worker in first] == [0, 0]
    fleet.add_worker()
    again = fleet.run()

    assert (again.code, again.json["usage"]["calls"], again.json["usage"]["cached"]) == (0, 0, 20)
    assert len(simulator.calls) == 20


def _key(call):
    return {name.lower(): value for name, value in call.headers.items()}["authorization"]


def test_a_short_run_overtakes_a_long_one_on_the_same_workers_and_quota(project, fleet, simulator):
    simulator.models["*"] = Behaviour(rpm=2400)
    project.suite(numbered_cases(5000))
    fleet.add_worker()
    nightly = fleet.start_run()
    wait_until(lambda: simulator.ledger["bot"]["answered"] > 20)
    project.suite([case | {"input": f"short: {case['input']}"} for case in numbered_cases(50)], name="short")

    short = fleet.run()

    assert (short.code, short.json["targets"]["bot"]["passed"]) == (0, 50)
    order = ["short:" in call.text for call in simulator.calls]
    first, last = order.index(True), len(order) - order[::-1].index(True)
    assert last - first < 130, "the two runs should take turns"

    status = wait_until(lambda: (now := fleet.status())["limits"] and len(now["runs"]) == 1 and now)
    assert status["queue_depth"] > 3000
    assert "openai:bot" in status["runs"][0]["waiting_for"]
    assert (status["limits"][0]["kind"], round(status["limits"][0]["per_minute"])) == ("requests", 2400)
    assert "requests a minute" in project.cli("status", "--redis", fleet.url).out

    assert "has stopped" in project.cli("cancel").out
    stopped = finish(nightly)
    assert (stopped.code, stopped.json["stop_reason"], stopped.json["targets"]["bot"]["total"]) == (
        3,
        "cancelled",
        5000,
    )


def test_a_throttled_model_does_not_stall_another(project, fleet, simulator):
    simulator.script = lambda call: (
        Answer(status=429, headers={"retry-after": "100"}) if call.model == "bot" else None
    )
    project.suite(numbered_cases(2000))
    fleet.add_worker("--concurrency", 4)
    throttled = fleet.start_run()
    wait_until(lambda: simulator.calls)
    project.suite(numbered_cases(40), targets={"free": {"model": "openai:free"}})

    assert fleet.run().json["targets"]["free"]["passed"] == 40
    assert throttled.poll() is None


def test_a_slow_set_up_holds_up_neither_another_run_nor_its_own_cancelling(project, fleet):
    project.suite(numbered_cases(2), scorers={"own": {"type": "python", "function": "slow.py:check"}})
    on_workers = (
        "import os, time\n\ntime.sleep(int(os.getenv('IMPORT_S', 0)))\ncheck = lambda output, case: True\n"
    )
    project.write("slow.py", on_workers)
    fleet.add_worker("--allow-code", project.folder, env={"IMPORT_S": "1000"})
    slow = fleet.start_run()
    wait_until(lambda: any("to set up" in run["waiting_for"] for run in fleet.status()["runs"]))
    project.suite(numbered_cases(3), name="other")

    assert fleet.run().json["targets"]["bot"]["passed"] == 3
    slow.terminate()
    assert finish(slow, timeout_s=20).json["stop_reason"] == "interrupted"


def test_four_workers_keep_to_one_limit(project, fleet, simulator):
    simulator.models["*"] = Behaviour(rpm=1200, burst_s=2, latency_ms=30, limit_headers=False)
    project.suite(numbered_cases(140), models={"openai:bot": {"rpm": 1200, "timeout_s": 3, "retries": 0}})
    fleet.add_worker(processes=4)

    assert fleet.run().json["targets"]["bot"]["passed"] == 140
    assert simulator.ledger["bot"]["refused"] == 0


def test_a_budget_caps_the_whole_fleet_and_the_run_resumes(project, fleet, simulator):
    simulator.script = lambda call: Answer(text=call.text, usage=[1000, 0, 0, 0], delay_s=0.02)
    project.suite(numbered_cases(200), models={"openai:bot": {"price": {"input": 10, "output": 0}}})
    fleet.add_worker("--concurrency", 3, processes=2)

    stopped = fleet.run("--budget", 0.5)

    assert stopped.code == 3 and stopped.json["over_budget"]
    assert 50 <= len(simulator.calls) <= 50 + 2 * 3 + 1
    assert stopped.json["usage"]["cost_usd"] == pytest.approx(len(simulator.calls) * 0.01)

    resumed = project.cli("resume", "--json", "--redis", fleet.url, "--budget", 5)
    assert (resumed.code, len(simulator.calls)) == (0, 200)
    assert resumed.json["usage"]["cost_usd"] == pytest.approx(2)


def test_a_fatal_error_on_a_worker_stops_the_run(project, fleet, simulator):
    simulator.models["*"] = Behaviour(faults={"no_quota": 1})
    project.suite(numbered_cases(3000))
    fleet.add_worker()

    stopped = fleet.run()

    assert stopped.code == 3 and "out of quota" in stopped.json["stop_reason"]
    assert len(simulator.calls) < 100


def test_a_run_with_no_worker_says_what_it_waits_for(project, fleet):
    project.suite(numbered_cases(3))

    stopped = fleet.run("--wait", 3)

    assert stopped.code == 3
    assert "waiting for a worker" in stopped.err
    assert "evalfleet worker" in stopped.json["stop_reason"]
