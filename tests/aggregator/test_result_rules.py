"""Outputs are spelled by letter: P passes, F fails, E errors."""

import csv

import pytest
from harness import numbered_cases
from judging import ONE, RUBRIC, answered, calls_to, recorded

from evalfleet.pipeline.simulator import Answer
from evalfleet.schemas.trial import Score, trial_status

SAYS_P = {"mentions": {"type": "contains", "value": "P"}}
NO_REGRESSION = [{"no_regression": True}]


def spelled(**targets):
    answers = {name: [None if letter == "E" else letter for letter in text] for name, text in targets.items()}
    return answered(
        len(next(iter(answers.values()))), **{name: said.__getitem__ for name, said in answers.items()}
    )


def suite(project, keys=None, **targets):
    project.suite(spelled(**targets), **{"targets": recorded(*targets), "scorers": SAYS_P} | (keys or {}))


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        ("pass error fail", "fail"),
        ("pass error", "error"),
        ("pass skipped", "pass"),
        ("skipped", "error"),
        ("", "error"),
    ],
)
def test_a_trials_status(statuses, expected):
    scores = [Score(status=status) for status in statuses.split()]
    assert trial_status([*scores, Score(status="fail", advisory=True)]) == expected


@pytest.mark.parametrize(
    ("passed", "failed", "errored", "code"),
    [(19, 1, 0, 0), (17, 3, 0, 1), (18, 0, 2, 0), (17, 2, 1, 3), (16, 3, 1, 1), (0, 0, 20, 3)],
)
def test_errors_count_both_ways_in_a_gate(project, passed, failed, errored, code):
    suite(project, {"gates": [{"min_pass_rate": 0.9}]}, bot="P" * passed + "F" * failed + "E" * errored)
    done = project.run()
    rate = done.json["targets"]["bot"]
    assert (done.code, rate["errored"]) == (code, errored)
    assert rate["pass_rate"] == (passed / (passed + failed) if passed else None)


@pytest.mark.parametrize(
    ("gates", "said", "code"), [(None, "PP", 0), (None, "PF", 1), ([], "PF", 0), ([], "PE", 3)]
)
def test_suites_without_gates(project, gates, said, code):
    suite(project, {"gates": gates}, bot=said)
    assert project.run().code == code


def test_bad_input_is_exit_2(project):
    suite(project, bot="P")
    assert project.run("--tag", "none").code == 2
    suite(project, {"gates": [{"tag": "none", "min_pass_rate": 1}]}, bot="P")
    assert "matches no case" in project.run().err
    project.write("suite.yaml", "targets: [")
    assert project.run().code == 2


def test_provider_trouble_is_an_error_and_a_poor_answer_is_scored(project, simulator):
    replies = [Answer("no", status=400), Answer("", finish="length"), Answer("No.", finish="refusal")]
    simulator.script = lambda call: replies[int(call.question[-2])]
    project.suite(numbered_cases(3))
    project.run()
    assert [trial["status"] for trial in project.trials()] == ["error", "fail", "fail"]


def test_a_gate_holds_for_each_dataset_and_each_target_but_the_first(project):
    project.write("hard.jsonl", spelled(old="F", bot="F"))
    keys = {"datasets": {"easy": "cases.jsonl", "hard": "hard.jsonl"}}
    gates = [{"min_pass_rate": 0.8}, {"dataset": "hard", "target": "old", "min_pass_rate": 0}]
    suite(project, keys | {"gates": gates}, old="F" * 9, bot="P" * 9)

    def decided(*options):
        return [
            (gate["target"], gate["dataset"], gate["status"]) for gate in project.run(*options).json["gates"]
        ]

    assert decided() == [("bot", "easy", "passed"), ("bot", "hard", "failed"), ("old", "hard", "passed")]
    assert decided("--dataset", "easy") == [("bot", "easy", "passed"), ("old", "hard", "not evaluated")]


def test_a_gate_whose_scores_were_all_skipped_is_undecided(project):
    scorers = SAYS_P | {"short": {"type": "length", "max": 5, "requires": ["mentions"]}}
    suite(project, {"scorers": scorers, "gates": [{"scorer": "short", "min_pass_rate": 0}]}, bot="FF")
    assert project.run().code == 3


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("P" * 20, "F" * 6 + "P" * 14, 1),
        ("P" * 20, "F" * 2 + "P" * 18, 3),
        ("P" * 20, "F" + "P" * 19, 0),
        ("P" * 20, "E" * 6 + "P" * 14, 3),
        ("E" * 6 + "P" * 14, "F" * 6 + "P" * 14, 3),
        ("E" * 6 + "P" * 14, "P" * 20, 0),
    ],
)
def test_no_regression(project, old, new, code):
    suite(project, {"gates": NO_REGRESSION}, old=old, bot=new)
    assert project.run().code == code


def test_the_default_baseline_is_the_last_complete_run_that_failed_no_gate(project):
    def run(said, *options):
        suite(project, {"gates": NO_REGRESSION}, bot=said)
        return project.run(*options)

    first = run("P" * 8)
    assert first.code == 3
    assert [run("F" * 8).code, run("E" * 8).code, run("P" * 8, "--limit", 2).code] == [1, 3, 0]
    last = run("F" * 8)
    assert (last.code, last.json["baseline"]["run_id"]) == (1, first.json["run_id"])


def test_changed_cases_are_counted_and_left_out_of_the_pairing(project):
    suite(project, bot="PPPPP")
    first = project.run().json["run_id"]
    cases = spelled(bot="PFFPPFF")[1:]
    cases[0]["input"] = "reworded"
    project.write("cases.jsonl", cases)
    project.run()
    summary = project.cli("compare", first, "--json").json
    assert [summary["baseline"][key] for key in ("added", "removed", "edited")] == [2, 1, 1]
    assert [summary["comparisons"][0][key] for key in ("cases", "regressed")] == [3, 1]
    assert "2 cases added, 1 removed, 1 edited" in project.cli("compare", first).out


def test_a_baseline_is_scored_again_by_a_changed_scorer(project, simulator):
    simulator.script = lambda call: call.verdict("strict" not in call.text) if call.schema else None
    project.suite(numbered_cases(8), judges=ONE, scorers={"good": RUBRIC}, gates=NO_REGRESSION)
    project.run("--no-cache")
    simulator.calls.clear()
    project.suite(judges=ONE, scorers={"good": RUBRIC | {"instructions": "Be strict."}}, gates=NO_REGRESSION)
    done = project.run()
    assert (done.code, done.json["targets"]["bot"]["failed"], done.json["comparisons"][0]["regressed"]) == (
        0,
        8,
        0,
    )
    assert len(calls_to(simulator, "bot")) == 8


def test_repeats_are_not_extra_cases(project):
    suite(project, {"gates": NO_REGRESSION}, old="PPPP", bot="FFPP")
    once, repeated = (project.run("--repeats", n).json for n in (1, 10))
    assert repeated["comparisons"] == once["comparisons"]
    assert repeated["targets"]["bot"]["interval"] == once["targets"]["bot"]["interval"]


def test_results_do_not_depend_on_the_order_of_arrival(project, simulator):
    simulator.script = lambda call: Answer(
        call.question[: hash(call.question) % 3 * 9], delay_s=hash(call.question) % 7 / 500
    )
    project.suite(numbered_cases(20))
    one, many = (project.run("--no-cache", "--concurrency", n).json for n in (1, 64))
    assert all(one[key] == many[key] for key in ("targets", "gates", "slices", "examples", "segments"))


def test_aspects_are_counted_compared_and_gated(project):
    scorers = {name: {"type": "contains", "value": name} for name in "abc"}
    gates = [{"aspect": name, "min_pass_rate": 0.75} for name in ("form", "facts")]
    keys = {"scorers": scorers, "aspects": {"form": ["a", "b"], "facts": ["c"]}, "goal": "Say it all."}
    cases = answered(4, old=lambda n: "abc", bot=["abc", "ac", "bc", "ab"].__getitem__)
    project.suite(cases, targets=recorded("old", "bot"), gates=gates, **keys)
    summary = project.run().json
    assert [(gate["aspect"], gate["status"]) for gate in summary["gates"]] == [
        ("form", "failed"),
        ("facts", "passed"),
    ]
    assert {c["aspect"]: c["regressed"] for c in summary["comparisons"] if c["aspect"]} == {
        "form": 2,
        "facts": 1,
    }
    verdict, goal, *rest = project.cli("resume").out.splitlines()
    assert (verdict, goal) == ("FAILED  test: 1 of 2 gates failed", "Goal: Say it all.")
    assert any("aspect form" in line and "50.0%" in line for line in rest)
    project.suite(gates=[{"aspect": "forms", "min_pass_rate": 1}], **keys)
    assert "gates.0.aspect: there is no aspect 'forms'; did you mean 'form'?" in project.run().err


def test_gates_that_rest_on_people_wait_for_labels(project):
    gates = [{"scorer": "good", "min_kappa": 0.7}, {"signed_off": True}]
    suite(project, {"judges": ONE, "scorers": {"good": RUBRIC}, "gates": gates}, bot="PP")
    found = [(gate["condition"], gate["status"]) for gate in project.run().json["gates"]]
    assert found == [("kappa ≥ 0.7", "undecided"), ("signed off", "undecided")]


def test_the_terminal_shows_the_rate_that_people_would_give(project):
    suite(project, {"judges": ONE, "scorers": {"good": RUBRIC}}, bot="PPPF" * 5)
    project.run()
    sheet = project.folder / "sheet.csv"
    project.cli("review", "--out", sheet, "--size", 20)
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines(keepends=True)))
    with sheet.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"label": "pass" if row["output"] == "P" else "fail"} for row in rows)
    assert project.cli("review", "--read", sheet).code == 0
    assert "people would give 75.0%" in project.cli("resume").out


def test_the_worst_regressions_are_shown_first(project):
    project.write("grade.py", "def share(output, case):\n    return float(output)")
    project.suite(
        [{"id": f"c{n}", "input": "q", "old": "1", "new": str((9 - n) / 10)} for n in range(8)],
        targets={"old": {"recorded": "old"}, "new": {"recorded": "new"}},
        scorers={"share": {"type": "python", "function": "grade.py:share"}},
    )
    assert [one["case_id"] for one in project.run().json["examples"]] == ["c7", "c6", "c5", "c4", "c3"]
