import json

import pytest
from harness import shared_data
from judging import BENCHMARK, BOTH, RUBRIC, answered, calls_to, judged_suite, number, scores

from evalfleet.pipeline.simulator import Answer
from evalfleet.schemas.base import draw
from evalfleet.schemas.judges import AuditSettings

CASES = answered(100, bot=str)
SAMPLE = sorted(range(100), key=lambda n: draw("audit", f"c{n}"))[:30]
LAX = [{"min_pass_rate": 0.5}]


def strong_fails(numbers):
    return lambda call: call.verdict(call.model == "cheap" or number(call) not in numbers)


def tiers(project):
    return [score["tier"] for score in scores(project)]


@pytest.mark.parametrize(("cases", "size"), [(31, 30), (600, 30), (601, 31), (2000, 100), (10**6, 1000)])
def test_the_size_of_the_sample(cases, size):
    assert AuditSettings().sample_size(cases) == size


def test_a_small_group_goes_straight_to_the_strong_judge(project, simulator):
    judged_suite(project, CASES[:30], BOTH)
    assert project.run().json["audits"][0]["status"] == "strong only"
    assert [call.model for call in simulator.calls] == ["strong"] * 30


def test_a_sound_judge_is_sampled_by_id_and_a_second_run_makes_no_call(project, simulator):
    simulator.script = strong_fails(SAMPLE[:3])  # 10% is not more than 10%
    judged_suite(project, CASES[::-1], BOTH, gates=LAX)
    assert project.cli("check", "suite.yaml", "--json").json["usage"]["calls"] == pytest.approx(130, abs=12)
    (audit,) = project.run().json["audits"]
    assert sorted(map(number, calls_to(simulator, "strong"))) == sorted(SAMPLE)
    assert (audit["status"], audit["overturned"], audit["escalated_share"]) == ("trusted", 3, 0.3)
    (estimate,) = audit["strong_rates"]
    assert (estimate["judged_rate"], estimate["rate"]) == (0.97, pytest.approx(0.9))
    assert estimate["interval"][0] < 0.9 < estimate["interval"][1] <= 0.97
    again = project.cli("run", "suite.yaml")
    assert len(simulator.calls) == 130
    assert "trusted: 3 of 30 overturned" in again.out and "alone would give 90.0%" in again.out


def test_an_overturned_judge_loses_the_whole_group(project, simulator):
    simulator.script = strong_fails(SAMPLE[:4])
    judged_suite(project, CASES, BOTH, gates=LAX)
    (audit,) = project.run().json["audits"]
    assert (audit["status"], audit["cause"], audit["sampled"]) == ("escalated", "overturned", 30)
    assert {(score["tier"], score["cheap"]["status"]) for score in scores(project)} == {("strong", "pass")}
    assert len(simulator.calls) == 200


def test_a_correction_that_would_tip_a_gate_escalates(project, simulator):
    simulator.script = strong_fails({*SAMPLE[:2], *sorted(set(range(100)) - set(SAMPLE))[:5]})
    judged_suite(project, CASES, BOTH, gates=[{"min_pass_rate": 0.95}])
    done = project.run()
    assert (done.code, done.json["audits"][0]["cause"], done.json["targets"]["bot"]["passed"]) == (
        1,
        "gate",
        93,
    )


def test_one_targets_overturns_are_not_thinned_out_by_another(project, simulator):
    simulator.script = lambda call: call.verdict(
        call.model == "cheap" or not ("new" in call.question and number(call) in SAMPLE[:4])
    )
    cases = answered(100, old=lambda n: "old", bot=lambda n: "new")
    judged_suite(project, cases, BOTH, targets=("old", "bot"), gates=LAX)
    assert project.run().json["audits"][0]["cause"] == "overturned"
    assert {trial["scores"]["good"]["tier"] for trial in project.trials()} == {"strong"}


@pytest.mark.parametrize("gates", [LAX, []])
@pytest.mark.parametrize("trouble", ["no_quota", "prose"])
def test_cheap_verdicts_alone_are_never_green_and_resume_finishes(project, simulator, trouble, gates):
    simulator.script = lambda call: Answer(fault=trouble) if call.model == "strong" else None
    judged_suite(project, CASES, BOTH, gates=gates)
    done = project.run()
    assert (done.code, done.json["audits"][0]["status"]) == (3, "unfinished")
    assert all(gate["status"] == "undecided" for gate in done.json["gates"])
    simulator.script = None
    assert project.cli("resume").code == 0
    assert [n for n, tier in enumerate(tiers(project)) if tier == "strong"] == sorted(SAMPLE)
    assert len(calls_to(simulator, "cheap")) == 100


def test_without_the_audit_only_unsure_and_unreadable_verdicts_escalate(project, simulator):
    def judge(call):
        if call.model == "cheap":
            return {0: "Looks fine.", 1: call.verdict(False, "low"), 2: call.verdict(True, "medium")}[
                number(call)
            ]
        return None

    simulator.script = judge
    judged_suite(project, CASES[:3], BOTH | {"audit": False})
    assert project.run().code == 0
    assert tiers(project) == ["strong", "strong", "cheap"]


def test_a_baseline_follows_this_runs_escalation_and_pays_for_nothing_twice(project, simulator):
    judged_suite(project, CASES[:40], BOTH | {"audit": False}, gates=LAX)
    simulator.script = strong_fails(range(0, 100, 2))
    lenient = project.run("--no-cache").json["run_id"]
    judged_suite(project, None, BOTH, gates=LAX)
    audited = project.run("--no-cache", "--baseline", lenient).json
    assert [audited["comparisons"][0][key] for key in ("cases", "improved", "regressed")] == [40, 0, 0]
    assert audited["targets"]["bot"]["passed"] == 20

    simulator.calls.clear()
    assert (
        project.cli("rescore", "--no-cache", "--baseline", audited["run_id"], "--json").json["usage"]["calls"]
        == 0
    )
    judged_suite(project, None, BOTH | {"audit": False}, gates=LAX)
    back = project.run("--no-cache", "--baseline", audited["run_id"]).json
    assert [back["comparisons"][0][key] for key in ("cases", "improved", "regressed")] == [40, 0, 0]
    assert not calls_to(simulator, "strong")


def test_a_fleet_audits_as_one_process_does(project, simulator, fleet):
    simulator.script = strong_fails(SAMPLE[:5])
    judged_suite(project, CASES, BOTH, gates=LAX)
    alone, trials = project.run().json, project.trials()
    fleet.add_worker()
    shared = fleet.run().json
    assert (shared["stop_reason"], shared["audits"]) == (None, alone["audits"]), shared["examples"]
    assert project.trials() == trials


def test_a_sound_cheap_judge_saves_three_quarters(project, simulator):
    measured, estimated = BENCHMARK["savings"](simulator, project.folder, 600)
    assert measured == pytest.approx(0.775) == estimated


@pytest.mark.parametrize(("natural", "lowest", "highest"), [(True, 0.905, 0.945), (False, 0.7115, 0.7125)])
def test_llmbar_replayed(project, simulator, natural, lowest, highest):
    rows = map(json.loads, shared_data("llmbar.jsonl").read_text().rstrip("\n").split("\n"))
    rows = [row for row in rows if (row["set"] == "natural") == natural]
    assert lowest <= BENCHMARK["llmbar_accuracy"](simulator, project.folder, rows, 0) <= highest


def judged_week(project, simulator, day, bad):
    simulator.script = strong_fails({day * 100 + n for n in bad})
    marks = {"weight": 1, "stratum": {}, "masked": {}}
    cases = [
        case | marks | {"input": str(day * 100 + n), "timestamp": f"2026-03-{day + n % 2:02}T00:00:00Z"}
        for n, case in enumerate(CASES)
    ]
    judged_suite(project, cases, BOTH, gates=[{"no_regression": True}])
    return project.run()


def test_a_correction_that_would_tip_a_weekly_gate_escalates(project, simulator):
    clean = judged_week(project, simulator, 1, [])
    fallen = judged_week(project, simulator, 8, {*SAMPLE[:3], *sorted(set(range(100)) - set(SAMPLE))[:20]})
    assert (fallen.code, fallen.json["audits"][0]["cause"]) == (3, "gate")
    assert f"rescore {clean.json['run_id']}" in fallen.json["gates"][0]["reason"]
    project.cli("rescore", clean.json["run_id"])
    assert project.cli("resume", fallen.json["run_id"]).code == 1


def test_a_judge_that_is_as_lenient_as_in_earlier_weeks_tips_nothing(project, simulator):
    weeks = [judged_week(project, simulator, day, SAMPLE[:3]) for day in (1, 8)]
    assert (weeks[1].code, weeks[1].json["audits"][0]["status"]) == (0, "trusted")


def test_no_unaudited_cheap_verdict_decides_a_group(project, simulator):
    simulator.script = lambda call: call.verdict(passes=call.model == "cheap")
    group = {"type": "weighted", "scorers": {"right": RUBRIC}}
    judged_suite(project, answered(3, bot=str), judges=BOTH, scorer=group)
    assert project.run().json["targets"]["bot"]["failed"] == 3
