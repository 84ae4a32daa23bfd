import pytest


def trend(done):
    return done.json["trends"][0]


def test_a_weekend_fall_is_caught_and_a_shift_in_the_mix_is_told_apart(service, project):
    first = service.week(0)
    assert (first.code, trend(first)["finding"]) == (3, "not compared")
    assert [service.week(n).code for n in (1, 2)] == [0, 0]

    shifted = service.week(3, hard_share=0.7)
    assert (shifted.code, trend(shifted)["finding"]) == (0, "mix shifted")
    assert trend(shifted)["after"] < trend(shifted)["before"] - 0.1
    assert trend(shifted)["mix"] == pytest.approx(-0.15, abs=0.04)
    assert trend(shifted)["shifts"][0]["stratum"].startswith("topic")

    # Weekdays get better, so that the whole hides the fall.
    fallen = service.week(4, weekend=0.7, weekday=1)
    assert (fallen.code, trend(fallen)["finding"]) == (1, "quality fell")
    assert trend(fallen)["quality"]["p_value"] > 0.05
    assert "day_type = weekend" in fallen.json["gates"][0]["reason"]
    text = project.cli("run", "suite.yaml").out
    assert "quality fell" in text and "feedback down" in text and "Not paired" not in text

    after = service.week(5)
    assert after.code == 0
    assert len(trend(after)["earlier_runs"]) == 4
    assert fallen.json["run_id"] not in trend(after)["earlier_runs"]


def test_a_week_is_never_its_own_baseline_and_counts_once(service, project):
    assert [service.week(0).code, project.run().code] == [3, 3]
    assert len(trend(service.week(1))["earlier_runs"]) == 1


def test_a_named_baseline_older_than_the_latest_weeks_shows_a_slow_decline(service):
    service.suite({"size": 200})
    best = service.week(0, weekday=1.3, weekend=1.3).json["run_id"]
    service.suite({"size": 200}, gates=[])
    for number in range(1, 5):
        service.week(number)
    service.suite({"size": 200})
    done = service.week(5, "--baseline", best)
    assert done.code == 1
    assert [one["finding"] == "quality fell" for one in done.json["trends"]] == [False, True]


def test_weeks_measured_with_another_instrument_wait_for_a_rescore(service, project):
    old = service.week(0).json["run_id"]
    service.suite(scorers={"helps": {"type": "contains", "value": "here"}})
    done = service.week(1)
    assert (done.code, trend(done)["other_instrument"]) == (3, [old])
    assert f"rescore {old}" in done.json["gates"][0]["reason"]
    project.cli("rescore", old)
    again = project.cli("resume", done.json["run_id"], "--json")
    assert (again.code, trend(again)["other_instrument"]) == (0, [])


def test_errors_and_unseen_traffic_leave_the_gate_undecided(service, project):
    service.week(0)
    rows = service.log(1)
    project.write(
        "logs/app.jsonl", [row | {"output": None} if n % 5 == 0 else row for n, row in enumerate(rows)]
    )
    done = project.run()
    assert done.code == 3 and "errors could tip it" in done.json["gates"][0]["reason"]
    rows = service.log(2)
    new = {"topic": "new", "output": "sorry"}
    project.write("logs/app.jsonl", [row | new if n % 3 == 0 else row for n, row in enumerate(rows)])
    done = project.run()
    assert done.code == 3 and "strata that earlier weeks lack" in done.json["gates"][0]["reason"]


def test_a_sample_file_works_alike_and_feedback_stands_beside_the_scores(service, project):
    service.suite(datasets={"traffic": "week.jsonl"})
    for number, weekend in enumerate((0.92, 0.5)):
        service.log(number, weekend=weekend, reference="order 7")
        project.cli("sample", "logs", "--size", 400, "--out", "week.jsonl", "--patterns-only")
        done = project.run()
    assert done.code == 1
    assert {part["scorer"] for part in done.json["slices"]} == {None, "helps"}
    (week,) = done.json["weeks"]
    assert (week["cases"], week["requests"]) == (400, 1500)
    rates = {one["feedback"]: one["pass_rate"] for one in week["feedback"]}
    assert (rates["down"], rates["up"]) == (0, 1) and 0 < rates[None] < 1
    assert sum(one["share"] for one in week["feedback"]) == pytest.approx(1)


def sampled(name, weight, output, count=10):
    marks = {"weight": weight, "stratum": {"plan": name}, "masked": {}}
    return [{"id": f"{name}{n}", "input": "q", "output": output, **marks} for n in range(count)]


@pytest.mark.parametrize(
    ("heavy", "light", "rate", "code"),
    [("fine", "sorry", 0.9, 0), ("sorry", "fine", 0.1, 1), (None, "fine", 1, 3), ("fine", None, 1, 0)],
)
def test_gates_go_by_weights_with_errors_counted_both_ways(service, project, heavy, light, rate, code):
    project.write("week.jsonl", sampled("free", 90, heavy) + sampled("paid", 10, light))
    service.suite(datasets={"traffic": "week.jsonl"}, gates=[{"min_pass_rate": 0.9}])
    done = project.run()
    assert (done.code, done.json["targets"]["live"]["pass_rate"]) == (code, pytest.approx(rate))


def test_new_answers_to_the_same_sample_are_compared_in_pairs(service, project):
    project.write("week.jsonl", sampled("free", 90, "old"))
    service.suite(datasets={"traffic": "week.jsonl"}, targets={"bot": {"model": "openai:bot"}})
    first, second = project.run(), project.run()
    assert second.code == 0 and first.json["run_id"] in second.json["gates"][0]["condition"]


@pytest.mark.parametrize(
    "change", [{"weight": 0}, {"weight": "many"}, {"weight": True}, {"stratum": "x"}, None]
)
def test_a_damaged_sample_file_is_refused(service, project, change):
    rows = sampled("free", 9, "fine")
    rows[3] = rows[3] | change if change else {"input": "added by hand", "output": "x", "expected": "x"}
    project.write("week.jsonl", rows)
    service.suite(datasets={"traffic": "week.jsonl"})
    done = project.run()
    assert done.code == 2 and "week.jsonl:4" in done.err


def test_an_empty_window_or_refused_masking_is_never_green(service, project, monkeypatch):
    service.log(0, requests=20)
    service.suite({"since": "2020-01-01", "until": "2020-01-08"}, gates=[])
    done = project.run()
    assert done.code == 2 and "datasets.traffic.sample" in done.err and "outside the window" in done.err
    monkeypatch.setattr("evalfleet.workers.privacy.masking._EXTRA", ("not_installed",))
    service.suite({"patterns_only": False}, gates=[])
    done = project.run()
    assert done.code == 2 and "pii" in done.err


def test_nothing_unmasked_is_stored_and_unusable_rows_are_named(service, project):
    rows = service.log(0, requests=20, input="write to ann@example.com")
    project.write("logs/app.jsonl", [*rows, {"input": "no time", "output": "x"}])
    assert "app.jsonl:21" in project.run().json["notices"][0]
    stored = b"".join(
        path.read_bytes() for path in (project.folder / ".evalfleet").rglob("*") if path.is_file()
    )
    assert b"<EMAIL_1>" in stored and b"ann@example.com" not in stored


def test_a_sample_that_is_not_selected_is_not_drawn(service, project):
    project.write("golden.jsonl", [{"input": "q", "output": "yes", "expected": "yes"}])
    datasets = {"golden": "golden.jsonl", "traffic": {"sample": {"logs": "absent", "size": 5}}}
    service.suite(
        datasets=datasets, gates=[{"dataset": "traffic", "no_regression": True}, {"min_pass_rate": 1}]
    )
    assert [gate["status"] for gate in project.run("--dataset", "golden").json["gates"]] == [
        "not evaluated",
        "passed",
    ]
