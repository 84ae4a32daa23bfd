from contextlib import closing

import pytest
from harness import numbered_cases, wait_until
from judging import BOTH, PAIRWISE, RUBRIC, answered, judged_suite, number, recorded
from scraping import Scrape

from evalfleet.pipeline.scheduler.preparing import Options, new_run
from evalfleet.pipeline.simulator import Answer
from evalfleet.pipeline.store.database import connect
from evalfleet.pipeline.store.store import Store
from evalfleet.schemas.usage import Spend
from evalfleet.schemas.work import Delivery

PRICED = {"openai:bot": {"price": {"input": 1, "output": 5}}}
LOGGED = recorded("bot")
WAITS_ON_THE_LAST_CASE = """
import os, time

def reply(text):
    while "word4" in text and not os.path.exists("go"):
        time.sleep(0.01)
    return text
"""


def logged(passing, count=20):
    return [
        case | {"bot": case["expected"] * (n < passing) + "!"} for n, case in enumerate(numbered_cases(count))
    ]


def test_the_figures_are_those_of_the_summary(project):
    cases = numbered_cases(10)
    cases[0]["expected"] = "something else"
    project.suite(cases, models=PRICED, gates=[{"min_pass_rate": 0.8}])
    summary = project.run().json
    project.run()
    scrape, usage, rate = Scrape.of(project), summary["usage"], summary["targets"]["bot"]
    scrape.lint()
    assert [scrape.total("trials_total", status=status) for status in ("pass", "fail", "error")] == [18, 2, 0]
    assert scrape.total("runs_total", status="passed") == 2
    assert scrape.total("calls_total", model="openai:bot") == scrape.total("cache_hits_total") == 10
    for name in ("input_tokens", "output_tokens", "cost_usd"):
        assert scrape.total(f"{name}_total") == pytest.approx(usage[name])
    assert scrape.total("saved_usd_total") == pytest.approx(usage["cost_usd"])
    assert scrape.total("call_duration_seconds_bucket", le="+Inf") == 10
    latencies = [trial["output"]["latency_s"] for trial in stored_trials(project)]
    assert scrape.total("call_duration_seconds_sum") == pytest.approx(sum(latencies))
    assert scrape.total("call_duration_seconds_bucket", le="0.25") == sum(took <= 0.25 for took in latencies)
    assert scrape.total("suite_pass_rate_ratio") == scrape.total("scorer_pass_rate_ratio") == 0.9
    assert [scrape.total(f"suite_pass_rate_{end}_ratio") for end in ("lower", "upper")] == rate["interval"]
    assert scrape.total("gate_status", status="passed") == scrape.total("gate_status") == 1
    assert scrape.total("suite_last_success_timestamp_seconds") >= summary["finished_at"]


def stored_trials(project):
    with closing(Store()) as store:
        return [trial.model_dump() for job in store.results(store.find()).jobs() for trial in job.known]


def test_counters_never_fall_and_gauges_keep_the_latest_failure(project):
    project.suite(numbered_cases(20), models=PRICED)
    good = project.run().json["run_id"]
    passed_at = Scrape.of(project).total("suite_last_success_timestamp_seconds")
    project.suite(targets={"bot": {"model": "openai:bot", "prompt": "nothing"}}, models=PRICED)
    assert project.run().code == 1
    project.suite(models=PRICED)
    before = Scrape.of(project).counters
    for command in (
        ["resume", good],
        ["rescore", good],
        ["compare", good, "latest"],
        ["run", "suite.yaml", "--limit", 2],
        ["prune", "--days", 0],
    ):
        assert project.cli(*command).code == 0, command
        scrape = Scrape.of(project)
        assert all(scrape.counters[series] >= value for series, value in before.items()), command
        before = scrape.counters
        assert scrape.total("suite_status", selection="all", status="failed") == 1, command
        assert scrape.total("suite_pass_rate_ratio", selection="all") == 0
        assert scrape.total("suite_last_success_timestamp_seconds", selection="all") == passed_at
    assert scrape.total("suite_pass_rate_ratio", selection="partial") == 1
    assert scrape.total("trials_total") == 20 + 20 + 20 + 2  # the comparison's scratch run is left out


def test_a_run_loaded_from_a_file_counts_for_nothing(project, monkeypatch):
    project.suite(numbered_cases(3))
    project.run()
    assert project.cli("save", "--out", "run.gz").code == 0
    monkeypatch.setenv("EVALFLEET_HOME", str(project.folder / "other"))
    assert project.cli("load", "run.gz").code == 0
    assert [sample.name for sample in Scrape.of(project).samples] == ["evalfleet_build_info"]


def test_counters_move_during_a_run_and_a_resume_counts_nothing_twice(project):
    project.write("agent.py", WAITS_ON_THE_LAST_CASE)
    project.suite(numbered_cases(5), targets={"bot": {"python": "agent.py:reply"}})
    running = project.start("run", "suite.yaml")
    wait_until(lambda: Scrape.of(project).values("remaining_cases") == [1])
    scrape = Scrape.of(project)
    assert (scrape.total("trials_total"), scrape.total("active_runs", mode="live")) == (4, 1)
    assert not scrape.values("suite_pass_rate_ratio")
    running.kill()
    running.wait()
    assert not any(Scrape.of(project).values("active_runs"))
    project.write("go", "")
    assert project.cli("resume").code == 0
    assert Scrape.of(project).total("trials_total") == 5


def test_totals_that_come_twice_or_late_count_once(project):
    project.suite(logged(1, 1), targets=LOGGED)

    def spend(name, calls):
        return Spend(
            "target", name, "openai:m", calls=calls, retries=calls, rate_limited=calls, limiter_wait_s=calls
        )

    with closing(Store()) as store, new_run(store, project.folder / "suite.yaml", Options()) as prepared:
        store.update(prepared.run, phase="running")
        newer = [spend("b", 1), spend("a", 5)]
        for source, rows in (
            ("x", [spend("a", 2)]),
            ("x", newer),
            ("x", newer),
            ("x", [spend("a", 3)]),
            ("y", newer),
        ):
            store.results(prepared.run).save([Delivery(source=source, results=[], spend=rows)])
    scrape = Scrape.of(project)
    for metric in ("calls", "retries", "rate_limited_calls", "limiter_wait_seconds"):
        assert [scrape.total(f"{metric}_total", name=name) for name in "ab"] == [10, 2]


def test_the_audits_second_look_is_no_second_trial(project, simulator):
    simulator.script = lambda call: call.verdict(True)
    judged_suite(project, answered(60, bot=str), BOTH)
    (audit,) = project.run().json["audits"]
    scrape = Scrape.of(project)
    assert scrape.total("trials_total") == scrape.total("judge_verdicts") == 60
    assert scrape.total("judge_escalations") == scrape.total("calls_total", role="strong") == 30
    assert scrape.total("audit_sampled_verdicts") == audit["sampled"] == 30


def test_a_judge_that_is_overturned_shows(project, simulator):
    simulator.script = lambda call: call.verdict(call.model == "cheap" or number(call) % 2 == 0)
    judged_suite(project, answered(60, bot=str), BOTH)
    (audit,) = project.run().json["audits"]
    scrape = Scrape.of(project)
    assert scrape.total("audit_disagreement_ratio") == audit["disagreement"] > 0.2
    assert scrape.total("audit_disagreement_lower_ratio") == audit["interval"][0]


def test_no_label_names_a_run_or_a_case_and_twin_gates_are_one_series(project):
    gates = [{"no_regression": True}, {"no_regression": True, "max_drop": 0.5}]
    scorers = {"mentions": {"type": "contains"}, "better": PAIRWISE}
    ids = []
    for passing in (20, 5):
        project.suite(
            logged(passing), targets=LOGGED, gates=gates, scorers=scorers, judges={"cheap": "openai:j"}
        )
        ids.append(project.run().json["run_id"])
    scrape = Scrape.of(project)
    scrape.lint()
    assert not any(name in scrape.text for name in (*ids, "c19"))
    assert scrape.values("gate_status", status="failed", condition="no regression from bot@baseline") == [1]
    assert scrape.total("trials_total") == 40


def test_names_stay_text_and_a_command_line_stays_private(project):
    name = 'サポート "1"\\\n} 9'
    project.suite(numbered_cases(1), name=name, targets={"bot": {"command": ["echo", "--key=hunter2"]}})
    project.run()
    scrape = Scrape.of(project)
    scrape.lint()
    assert scrape.total("calls_total", suite=name, model="application") == 1
    assert "hunter2" not in scrape.text


def test_what_is_unknown_has_no_sample(project):
    project.suite(numbered_cases(2))
    project.run()
    scrape = Scrape.of(project)
    assert (scrape.values("suite_cost_usd"), scrape.total("unpriced_calls_total")) == ([], 2)


def test_a_retired_suite_can_be_forgotten(project):
    project.suite(logged(0, 2), targets=LOGGED)
    project.run()
    assert project.cli("metrics", "--forget", "tset").code == 2
    assert project.cli("metrics", "--forget", "test").code == 0
    scrape = Scrape.of(project)
    assert (scrape.values("gate_status"), scrape.total("trials_total")) == ([], 2)


def test_a_scrape_takes_no_more_steps_for_a_longer_history(project, monkeypatch):
    steps = []

    def counting(home):
        db = connect(home)
        db.set_progress_handler(lambda: steps.append(1), 1)
        return db

    def scrape_steps():
        with monkeypatch.context() as patch:
            patch.setattr("evalfleet.pipeline.store.store.connect", counting)
            steps.clear()
            Scrape.of(project)
        return len(steps)

    project.suite(logged(1, 2), targets=LOGGED)
    project.run()
    first = scrape_steps()
    project.suite(logged(100, 200), targets=LOGGED)
    for _ in range(3):
        project.run()
    assert scrape_steps() == first > 0


@pytest.fixture
def short_pauses(monkeypatch, quick_retries):
    monkeypatch.setattr("evalfleet.pipeline.batch.transport.Batched._pause_s", lambda *_: 0.01)


def test_waiting_for_a_batch_is_no_error_and_no_second_trial(project, simulator, short_pauses):
    simulator.script = lambda call: call.verdict(True) if call.model != "bot" else None
    cases = numbered_cases(40)
    cases[0]["expected"] = "something else"
    project.suite(cases, judges=BOTH, scorers={"mentions": {"type": "contains"}, "good": RUBRIC})
    assert project.run("--batch").json["audits"][0]["sampled"] == 30
    scrape = Scrape.of(project)
    assert [scrape.total("trials_total", status=status) for status in ("pass", "fail", "error")] == [39, 1, 0]
    assert (scrape.total("calls_total"), scrape.total("call_duration_seconds_count")) == (40 + 40 + 30, 0)


@pytest.mark.parametrize("options", [(), ("--batch",)])
def test_a_providers_errors_count(project, simulator, short_pauses, options):
    simulator.script = lambda call: Answer(status=500) if "word0" in call.text else None
    project.suite(numbered_cases(5))
    assert project.run(*options).json["targets"]["bot"]["errored"] == 1
    scrape = Scrape.of(project)
    assert scrape.total("trials_total", status="pass") == 4
    assert scrape.total("trials_total", status="error") >= scrape.total("suite_trials", status="error") == 1
    assert scrape.total("retries_total") > 0


def test_a_baselines_copy_that_waited_for_a_batch_is_not_counted(project, simulator, short_pauses):
    project.suite(numbered_cases(3))
    first = project.run().json["run_id"]
    simulator.script = lambda call: Answer(status=500) if "word0" in call.text else None
    assert project.run("--batch", "--no-cache", "--baseline", first).json["targets"]["bot"]["errored"] == 1
    scrape = Scrape.of(project)
    assert scrape.total("trials_total") == scrape.total("trials_total", target="bot")
