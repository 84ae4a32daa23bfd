import pytest
from harness import numbered_cases

from evalfleet.pipeline.simulator import Answer

LOGGED = {"logged": {"recorded": "answer"}}


def answered(right, wrong=0):
    return [
        {"id": f"c{n}", "expected": "yes", "answer": "yes" if n < right else "no"}
        for n in range(right + wrong)
    ]


@pytest.mark.parametrize(("right", "code", "status"), [(19, 0, "passed"), (17, 1, "failed")])
def test_a_gate_sets_the_exit_code(project, right, code, status):
    project.suite(answered(right, 20 - right), targets=LOGGED, gates=[{"min_pass_rate": 0.9}])
    result = project.run()
    assert (result.code, result.json["status"]) == (code, status)


def test_check_estimates_without_calling_or_leaving_a_run(project, simulator):
    models = {"openai:bot": {"price": {"input": 0, "output": 1000}}}
    targets = {"bot": {"model": "openai:bot", "params": {"max_tokens": 100}}}
    project.suite(numbered_cases(5), targets=targets, models=models)

    def estimate(*options):
        report = project.cli("check", "suite.yaml", "--json", *options).json
        return report["trials"], *(report["usage"][key] for key in ("calls", "cached", "cost_usd"))

    assert estimate() == (5, 5, 0, pytest.approx(0.5))
    assert (simulator.calls, project.cli("runs", "--json").json) == ([], [])
    project.run("--limit", 2)
    assert estimate() == (5, 3, 2, pytest.approx(0.3))
    assert estimate("--repeats", 2)[:3] == (10, 8, 2)
    assert estimate("--no-cache")[:3] == (5, 5, 0)
    assert project.run().json["usage"]["calls"] == 3
    assert len(simulator.calls) == 5


def test_check_does_not_call_an_unknown_price_zero(project):
    project.suite(numbered_cases(1))
    assert "cost unknown" in project.cli("check", "suite.yaml").out


def test_check_names_a_missing_key(project):
    project.suite(numbered_cases(1), models={"openai:bot": {"api_key_env": "EVALFLEET_UNSET_KEY"}})
    result = project.cli("check", "suite.yaml", "--json")
    assert (result.code, result.json["cases"]) == (0, 1)
    assert "EVALFLEET_UNSET_KEY" in result.err


def test_a_misspelled_command(project):
    result = project.cli("chek")
    assert result.code == 2 and "did you mean 'check'?" in result.err


def test_check_finds_what_run_would_refuse(project):
    project.suite(numbered_cases(2, expected=""))
    result = project.cli("check", "suite.yaml")
    assert (result.code, result.err) == (2, project.run().err)


@pytest.fixture
def wide(project):
    cases = [case | {"tags": [tag]} for case, tag in zip(answered(4), "xyxz", strict=True)]
    datasets = dict.fromkeys("ab", "cases.jsonl")
    project.suite(cases, datasets=datasets, targets={name: {"recorded": "answer"} for name in ("old", "new")})


@pytest.mark.parametrize(
    ("options", "trials"),
    [
        ("--limit 1", "a/c0/old a/c0/new b/c0/old b/c0/new"),
        ("--dataset b --target new --tag y --tag z", "b/c1/new b/c3/new"),
        ("--dataset a --target old --tag x --limit 2", "a/c0/old a/c2/old"),
    ],
)
def test_narrowing(project, wide, options, trials):
    assert project.run(*options.split()).code == 0
    assert ["{dataset}/{case_id}/{target}".format(**trial) for trial in project.trials()] == trials.split()


@pytest.mark.parametrize(
    "options", ["--dataset c", "--target neww", "--tag w", "--limit 0", "--baseline gone"]
)
def test_narrowing_to_nothing_is_bad_input(project, wide, options):
    result = project.run(*options.split())
    assert (result.code, result.out) == (2, "")
    assert options.split()[1] in result.err


@pytest.mark.parametrize("command", ["export", "resume", "rescore", "compare x", "export gone"])
def test_naming_a_run_that_is_not_there(project, command):
    result = project.cli(*command.split())
    assert result.code == 2 and "evalfleet run" in result.err


def test_runs_lists_the_newest_first(project):
    assert project.cli("runs").out == "No runs yet.\n"
    project.suite(answered(1), targets=LOGGED, name="first")
    first = project.run().json["run_id"]
    project.suite(answered(1, 1), targets=LOGGED, name="second\x1b[2J")
    second = project.run().json["run_id"]

    def listed(*options):
        return [
            (run["run_id"], run["status"], run["pass_rates"])
            for run in project.cli("runs", "--json", *options).json
        ]

    assert listed() == [(second, "failed", {"logged": 0.5}), (first, "passed", {"logged": 1})]
    assert listed("--limit", 1) + listed("--suite", "first") == listed()
    text = project.cli("runs").out
    assert "logged 50.0%" in text and "\ufffd[2J" in text
    assert len(project.trials(first[-6:])) == 1


def test_export_has_a_line_for_every_trial_even_an_errored_one(project, simulator):
    simulator.script = lambda call: Answer("refused", status=400) if "word1" in call.text else None
    project.suite(numbered_cases(2), repeats=2)
    assert project.run().code == 3
    trials = project.trials()
    keys = ("dataset", "case_id", "target", "repeat", "status", "output")
    assert [tuple(trial[key] for key in keys) for trial in trials] == [
        *(("golden", "c0", "bot", repeat, "pass", "[simulated] say word0.") for repeat in (0, 1)),
        *(("golden", "c1", "bot", repeat, "error", None) for repeat in (0, 1)),
    ]
    assert trials[0]["scores"] == {
        "mentions": {"status": "pass", "value": 1, "reason": 'contains "word0."', "tier": None}
    }
    assert "refused" in trials[2]["error"]

    simulator.script = lambda call: None
    calls = len(simulator.calls)
    assert project.cli("resume", "--json").json["targets"]["bot"]["passed"] == 4
    assert len(simulator.calls) == calls + 2


def test_excels_csv_and_awkward_lists_survive_export_and_reading_back(project):
    table = "\ufeffid,expected,tags,answer\r\n"
    table += '007,"[""a|b"", ""c, d"", ""e\\nf""]","[""x, y"", ""z|""]","a|b c, d e\r\nf"\r\n'
    project.write("cases.csv", table)
    project.suite(datasets={"golden": "cases.csv"}, targets=LOGGED)
    assert project.run().code == 0
    (before,) = project.trials()
    assert (before["case_id"], before["tags"]) == ("007", ["x, y", "z|"])

    project.write("exported.jsonl", project.cli("export").out)
    dataset = {"path": "exported.jsonl", "columns": {"id": "case_id"}}
    project.suite(datasets={"golden": dataset}, targets={"logged": {"recorded": "output"}})
    assert project.run().code == 0
    assert project.trials() == [before]


def test_rescore_makes_a_new_run_from_stored_outputs_alone(project, simulator):
    project.suite(numbered_cases(3))
    first = project.run("--no-cache").json["run_id"]
    (project.folder / "cases.jsonl").unlink()
    project.suite(scorers={"mentions": {"type": "contains", "value": "word1"}})
    result = project.cli("rescore", "--json")
    assert (result.code, len(simulator.calls)) == (1, 3)
    assert [trial["status"] for trial in project.trials()] == ["fail", "pass", "fail"]
    assert [trial["status"] for trial in project.trials(first)] == ["pass"] * 3
    assert project.cli("runs", "--json").json[0]["rescored_from"] == first


def test_compare_pairs_two_runs_and_leaves_no_third(project):
    project.suite(answered(2, 8), targets=LOGGED)
    first = project.run().json["run_id"]
    project.write("cases.jsonl", answered(10))
    project.run()
    comparison = project.cli("compare", first, "--json").json["comparisons"][0]
    assert (comparison["improved"], comparison["regressed"], comparison["p_value"]) == (
        8,
        0,
        pytest.approx(2 / 2**8),
    )
    assert len(project.cli("runs", "--json").json) == 2
