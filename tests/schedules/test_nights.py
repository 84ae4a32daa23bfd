import json
import re
import subprocess
import time
from unittest.mock import Mock

import pytest
from harness import numbered_cases

from evalfleet.pipeline.schedules.attempt import MOST_ATTEMPTS
from evalfleet.pipeline.schedules.state import schedule_states
from evalfleet.pipeline.simulator import Answer, Behaviour
from evalfleet.schemas.errors import RunStopped

LOGGED = {"bot": {"recorded": "answer"}}
PRICED = {"openai:bot": {"price": {"input": 1000, "output": 1000}}}


def logged(project, wrong, count=200, prefix="c", **keys):
    cases = [
        {"id": f"{prefix}{n}", "input": "q", "expected": "yes", "answer": "no" if n < wrong else "yes"}
        for n in range(count)
    ]
    project.suite(cases, **{"targets": LOGGED, "gates": [{"min_pass_rate": 0.5}]} | keys)


def statuses(report):
    return {trend.against: trend.status for trend in report.trends}


def test_slow_decline_is_told_although_every_night_passes_and_prune_runs_daily(project, nightly, hook):
    logged(project, 0)
    nightly.schedule(webhook={"url_env": "HOOK"})
    first = nightly.night()
    assert (first.status, first.trends, hook.posts) == ("passed", [], [])
    for night in range(1, 16):
        logged(project, night)
        report = nightly.night(days=4)
        assert project.cli("prune", "--days", 1).code == 0
        assert (report.status, statuses(report)["last good"]) == ("passed", "steady")
        if night >= 8:
            assert 30 <= report.trends[1].age_days < 44
            assert statuses(report)["month old"] == "declined"
    assert len(nightly.runs()) <= 8
    assert nightly.store.get(first.run_id) is None
    assert "month old" in hook.posts[-1]["problems"][0]
    assert nightly.store.summary(nightly.runs()[0]).notices == report.problems
    assert "needs attention" in project.cli("scheduler", "schedules.yaml", "--list").out
    assert schedule_states(nightly.store)[0].problems == 1


@pytest.mark.parametrize("by_id", [True, False])
def test_a_fixed_baseline_is_gated_on_and_kept(project, nightly, by_id):
    logged(project, 0, gates=[{"no_regression": True}])
    baseline = project.run().json["run_id"]
    if not by_id:
        project.cli("pin")
    nightly.schedule(baseline=baseline[-9:] if by_id else "pinned")
    for wrong, status in [(4, "passed"), (8, "failed")]:
        logged(project, wrong, gates=[{"no_regression": True}])
        report = nightly.night(days=40)
        project.cli("prune", "--days", 1)
        assert (report.status, report.trends[0].against, report.trends[0].run_id) == (
            status,
            "pinned",
            baseline,
        )


def test_other_cases_each_time_are_no_problem(project, nightly):
    logged(project, 0)
    nightly.schedule()
    nightly.night()
    logged(project, 50, prefix="other")
    report = nightly.night()
    assert (statuses(report), report.problems) == ({"last good": "no shared cases"}, [])


def test_a_dataset_of_new_cases_does_not_blur_the_comparison_of_another(project, nightly):
    logged(project, 0, datasets={"golden": "cases.jsonl", "week": "week.jsonl"})
    for week in "ab":
        project.write("week.jsonl", [{"id": week, "input": "q", "expected": "yes", "answer": "yes"}])
        nightly.schedule()
        report = nightly.night()
    assert (statuses(report), report.problems) == ({"last good": "steady"}, [])


def test_only_a_share_of_an_unchanged_target_is_asked_again(project, nightly, simulator):
    project.suite(numbered_cases(100), models=PRICED)
    nightly.schedule(recheck=0.25)
    first = nightly.night()
    assert (len(simulator.calls), first.rechecks) == (100, [])
    second = nightly.night()
    assert (len(simulator.calls), second.problems, second.rechecks[0].cases) == (125, [], 25)
    assert second.cost_usd == pytest.approx(first.cost_usd / 4, rel=0.1)
    assert len(nightly.runs()) == 2
    nightly.schedule(recheck=0)
    assert (nightly.night().cost_usd, len(simulator.calls)) == (0, 125)


def test_a_new_model_name_refreshes_that_target_alone(project, nightly, simulator):
    project.suite(numbered_cases(50), targets={"a": {"model": "openai:a"}, "b": {"model": "openai:b"}})
    nightly.schedule()
    nightly.night()
    simulator.models.update({"*": Behaviour(), "b": Behaviour(snapshot="b-2")})
    simulator.calls.clear()
    report = nightly.night()
    assert sorted(call.model for call in simulator.calls) == ["a"] * 20 + ["b"] * 50
    assert report.models == {"openai:a": ["a"], "openai:b": ["b-2"]}
    assert report.problems == [
        "b now answers as b-2, and was cached as b; all its cached replies are refreshed"
    ]
    assert nightly.night().problems == []


def test_worse_answers_under_the_same_name_refresh_all_and_fail_the_run(project, nightly, simulator):
    project.suite(numbered_cases(60))
    nightly.schedule()
    nightly.night()
    simulator.script = lambda call: "no idea"
    report = nightly.night()
    assert (report.status, report.targets["bot"].failed, len(simulator.calls)) == ("failed", 60, 120)
    assert "did worse when asked again" in report.rechecks[0].problem
    assert (project.run().code, len(simulator.calls)) == (1, 120)


def test_a_refresh_outdates_the_copies_on_workers_disks(project, nightly, simulator, fleet):
    project.suite(numbered_cases(60))
    fleet.add_worker()
    nightly.schedule()
    assert nightly.night(redis_url=fleet.url).status == "passed"
    simulator.script = lambda call: "no idea"
    report = nightly.night(redis_url=fleet.url)
    assert (report.targets["bot"].failed, len(simulator.calls)) == (60, 120)


def test_the_cache_does_not_hide_a_dead_key_and_attempts_end(project, nightly, simulator, hook):
    project.suite(numbered_cases(30))
    nightly.schedule(webhook={"url_env": "HOOK"})
    nightly.night()
    simulator.script = lambda call: Answer(fault="bad_key")
    reports = [nightly.night() for _ in range(MOST_ATTEMPTS)]
    assert reports[:-1] == [None] * (MOST_ATTEMPTS - 1)
    assert [post["status"] for post in hook.posts] == ["incomplete"]
    assert "given up" in reports[-1].problems[0]


def test_a_run_stopped_by_its_budget_is_reported_and_left(project, nightly, simulator):
    project.suite(numbered_cases(50), models=PRICED)
    nightly.schedule(budget=0.01)
    report = nightly.night(concurrency=1)
    assert (report.status, "budget" in report.problems[0]) == ("incomplete", True)
    assert len(simulator.calls) < 10
    assert not nightly.slots.is_due(time.time())


def test_a_suite_that_broke_after_the_start_is_told_as_text(project, nightly, hook):
    logged(project, 0, name="<!channel> & *co*")
    nightly.schedule(webhook={"url_env": "HOOK", "format": "slack"})
    (project.folder / "cases.jsonl").unlink()
    nightly.night()
    (post,) = hook.posts
    assert post["text"] == "nightly (&lt;!channel&gt; &amp; *co*) incomplete: the run could not start"
    assert "<" not in json.dumps(post)
    assert {block["text"]["type"] for block in post["blocks"]} == {"plain_text"}
    assert "cases.jsonl" in post["blocks"][1]["text"]["text"]


@pytest.mark.parametrize(
    ("answers", "posts", "delivery"),
    [([500, 429, None], 4, "sent"), ([404], 1, "HTTP 404"), ([None] * 9, 4, "ServerDisconnectedError")],
)
def test_the_webhook_is_retried_and_its_url_kept_nowhere(
    project, nightly, hook, caplog, answers, posts, delivery
):
    logged(project, 0)
    nightly.schedule(webhook={"url_env": "HOOK", "when": "always"})
    hook.statuses += answers
    nightly.night()
    assert (len(hook.posts), nightly.slots.last().delivery) == (posts, delivery)
    assert "hook-secret" not in caplog.text + "".join(nightly.store.db.iterdump())


def test_every_run_records_its_commit_and_its_suites_hash(project, nightly):
    def origin():
        project.run()
        return nightly.runs()[0].spec.origin

    def git(*words):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    logged(project, 0, count=1)
    git("init")
    first = origin()
    assert first.git_commit is None
    assert re.fullmatch("[0-9a-f]{64}", first.suite_hash)
    git("add", "suite.yaml")
    git("commit", "-m", "Add a suite")
    assert dict(origin()) == dict(first) | {"git_commit": git("rev-parse", "HEAD")}
    project.write("suite.yaml", "# a comment\n" + (project.folder / "suite.yaml").read_text())
    assert (origin().git_dirty, origin().suite_hash) == (True, first.suite_hash)
    logged(project, 0, count=1, gates=[])
    assert origin().suite_hash != first.suite_hash


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cron": "0 25 * * *"}, "nightly.cron: bad hour"),
        ({"cron": "0 0 31 2 *"}, "nightly.cron: bad day-of-month"),
        ({"timezone": "Asia/Tokio"}, "did you mean 'Asia/Tokyo'"),
        ({"timezone": "../x"}, "no time zone"),
        ({"budgit": 1}, "did you mean 'budget'"),
        ({"suite": "gone.yaml"}, "gone.yaml"),
        ({"baseline": "pinned"}, "evalfleet pin"),
        ({"baseline": "abc"}, "no runs match"),
        ({"webhook": {"url_env": "NOT_SET"}}, "set the environment variable NOT_SET"),
        ({"webhook": {"url_env": "http://127.0.0.1/hook-secret"}}, "name of an environment variable"),
        ({"webhook": "http://127.0.0.1/hook-secret"}, "nightly.webhook"),
    ],
)
def test_mistakes_show_at_the_start(project, settings, message):
    logged(project, 0, count=1)
    project.write("schedules.yaml", {"nightly": {"suite": "suite.yaml", "cron": "0 2 * * *"} | settings})
    done = project.cli("scheduler", "schedules.yaml", "--once")
    assert (done.code, message in done.err, "hook-secret" in done.err) == (2, True, False), done.err


def test_a_batch_schedule_costs_half_and_is_refreshed_through_batches(project, nightly, simulator):
    project.suite(numbered_cases(40), models=PRICED)
    live_usd = project.run("--no-cache").json["usage"]["cost_usd"]
    nightly.schedule(batch=True)
    assert nightly.night().cost_usd == pytest.approx(live_usd / 2)
    simulator.models["bot"] = Behaviour(snapshot="bot-2")
    report = nightly.night()
    assert report.models == {"openai:bot": ["bot-2"]}
    assert report.cost_usd == pytest.approx(live_usd * 0.75, rel=0.05)  # half of it was the live recheck


def sampled_weeks(project, nightly, wrong_by_week, gate):
    project.suite(
        datasets={"traffic": {"sample": {"logs": "app.jsonl", "size": 200, "patterns_only": True}}},
        targets={"live": {"recorded": "output"}},
        scorers={"helps": {"type": "contains", "value": "yes"}},
        gates=[gate],
    )
    for week, wrong in enumerate(wrong_by_week):
        times = (1_772_452_800 + (7 * week + n % 7) * 86_400 for n in range(200))
        rows = [
            {
                "id": f"{week}-{n}",
                "timestamp": at,
                "input": f"w{week}q{n}",
                "output": "no" if n < wrong else "yes",
            }
            for n, at in enumerate(times)
        ]
        project.write("app.jsonl", rows)
        nightly.schedule()
        yield nightly.night(days=7)


def test_a_production_sample_is_judged_by_its_own_weekly_gate(project, nightly):
    _, steady, fallen = sampled_weeks(project, nightly, [0, 0, 200], {"no_regression": True})
    assert (steady.status, steady.problems, statuses(steady)) == ("passed", [], {"last good": "steady"})
    assert (fallen.status, statuses(fallen)["last good"]) == ("failed", "declined")


def test_a_production_sample_is_compared_with_one_a_month_old(project, nightly):
    *_, last = sampled_weeks(project, nightly, [0, 30, 30, 30, 30, 30], {"min_pass_rate": 0.5})
    assert (last.status, statuses(last)) == ("passed", {"last good": "steady", "month old": "declined"})
    assert "85.0%, against 100" in last.problems[0]


def test_what_a_failed_recheck_paid_stays_in_the_slots_budget(project, nightly, simulator, monkeypatch):
    project.suite(numbered_cases(20), models=PRICED)
    nightly.schedule(budget=100)
    once_usd = nightly.night().cost_usd
    with monkeypatch.context() as patch:
        patch.setattr("evalfleet.pipeline.schedules.recheck._finding", Mock(side_effect=RunStopped("gone")))
        assert nightly.night() is None
    report = nightly.night(days=0.1)
    assert report.cost_usd == pytest.approx(2 * once_usd)
    assert nightly.store.get(report.run_id).spec.budget_usd == pytest.approx(100 - once_usd)


def test_unchanged_outputs_are_not_judged_again_by_rechecks_or_comparisons(project, nightly, simulator):
    project.suite(numbered_cases(50), scorers={}, judges={"cheap": "openai:cheap", "strong": "openai:strong"})
    nightly.schedule()
    nightly.night()
    simulator.calls.clear()
    report = nightly.night()
    assert (statuses(report), report.problems) == ({"last good": "steady"}, [])
    assert [call.model for call in simulator.calls] == ["bot"] * 20
