import json
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pytest
from harness import numbered_cases
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from judging import BOTH, PAIRWISE, RUBRIC

from evalfleet.pipeline.simulator import Simulator
from evalfleet.pipeline.store.run_format import write_lines

VERSION_1 = Path(__file__).with_name("version-1.jsonl")
"""Written by the first release. Never write it again: add one for each new version."""
quick = settings(
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@pytest.fixture
def elsewhere(project, monkeypatch):
    return lambda: monkeypatch.setenv("EVALFLEET_HOME", str(project.folder / "elsewhere"))


def contents(home=".evalfleet"):
    with closing(sqlite3.connect(f"{home}/runs.db")) as db:
        return [line for line in db.iterdump() if "sqlite_sequence" not in line]


def records_of(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()[:-1]]


def forge(records, path="forged.jsonl"):
    with Path(path).open("wb") as file:
        write_lines(file, records)
    return path


def test_a_loaded_run_has_the_same_trials_and_figures(project, elsewhere, monkeypatch):
    monkeypatch.setattr("evalfleet.pipeline.store.run_file._BATCH_BYTES", 1)
    targets = {name: {"model": f"openai:{name}"} for name in ("old", "new")}
    scorers = {"mentions": {"type": "contains"}, "good": RUBRIC, "better": PAIRWISE}
    project.suite(
        numbered_cases(4, tags=["日本語"]), targets=targets, scorers=scorers, judges=BOTH, repeats=2
    )
    project.run()
    summary, trials = project.run("--baseline", "latest", "--no-cache").json, project.trials()
    assert project.cli("save", "--out", "run.jsonl").code == 0
    elsewhere()
    assert project.cli("load", "run.jsonl").out == f"Loaded run {summary['run_id']}.\n"
    assert project.trials() == trials
    with closing(sqlite3.connect("elsewhere/runs.db")) as db:
        loaded = json.loads(db.execute("SELECT summary FROM runs").fetchone()[0])
        for table in ("trial_counts", "spend_counts", "run_counts", "last_runs"):
            assert not db.execute(f"SELECT * FROM {table}").fetchall()
    assert loaded | {"usage": None} == summary | {"usage": None}
    assert loaded["usage"]["calls"] == summary["usage"]["calls"] > 0
    before = contents("elsewhere")
    assert "already here" in project.cli("load", "run.jsonl").out
    assert contents("elsewhere") == before


def test_a_file_is_a_baseline_wherever_a_run_is_and_leaves_no_trace(project, elsewhere):
    cases = [case | {"answer": case["expected"]} for case in numbered_cases(12)]
    keys = {"targets": {"bot": {"recorded": "answer"}}, "gates": [{"no_regression": True}]}
    project.suite(cases, **keys)
    main = project.run().json["run_id"]
    project.cli("save", "--out", "main.jsonl")
    elsewhere()
    project.suite([case | {"answer": "no"} for case in cases], **keys)
    for command in (
        ("run", "suite.yaml", "--baseline", "main.jsonl"),
        ("compare", "main.jsonl"),
        ("rescore", "--baseline", "main.jsonl"),
    ):
        done = project.cli(*command, "--json")
        assert (done.code, done.json["comparisons"][0]["regressed"]) == (1, 12)
        assert done.json["baseline"]["run_id"] == main
    assert sum(line.startswith('INSERT INTO "runs"') for line in contents("elsewhere")) == 2
    project.cli("load", "main.jsonl")
    assert project.run().json["baseline"] is None  # a file never becomes the baseline by itself
    assert project.run("--baseline", main).code == 1


def test_a_file_cannot_pose_as_a_run(project):
    project.suite(numbered_cases(2))
    own = project.run().json["run_id"]
    project.write("latest", VERSION_1.read_text())
    assert project.run("--baseline", "latest").json["baseline"]["run_id"] == own
    header, *cases = records_of(VERSION_1)
    before = contents()
    assert project.cli("load", forge([header | {"id": own}, *cases])).code == 2
    assert contents() == before


def test_a_file_holds_no_secret_and_no_local_path(project, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "token-0123456789")
    folder = project.folder / "my evals"
    code = "def reply(input):\n    open(__file__ + '.gone')\n\ndef check(output, case):\n    return False, __file__"
    project.write("my evals/app.py", code)
    project.write("my evals/cases.jsonl", [{"input": "Is token-0123456789 mine?"}])
    suite = {
        "datasets": {"golden": str(folder / "cases.jsonl")},
        "targets": {"app": {"python": f"{folder}/app.py:reply"}, "cat": {"command": ["cat"]}},
        "scorers": {"check": {"type": "python", "function": f"{folder}/app.py:check"}},
    }
    assert project.cli("run", project.write("my evals/suite.yaml", suite)).code == 1
    project.cli("save", "--out", "run.jsonl")
    text = Path("run.jsonl").read_text()
    assert "app.py.gone" in text
    for private in ("token-0123456789", "my evals", project.folder.name, str(project.folder.parent)):
        assert private not in text
    assert project.cli("load", "run.jsonl").code == 0


@pytest.mark.parametrize("spell", [str, json.dumps, quote])
def test_a_secret_is_masked_however_it_is_spelled(project, monkeypatch, spell):
    monkeypatch.setenv("SHOP_TOKEN", secret := 'first"half-0123456789')
    project.suite([{"input": "?", "expected": "?", "tags": [spell(secret)]}])
    project.run()
    project.cli("save", "--out", "run.jsonl")
    text = Path("run.jsonl").read_text()
    assert "[secret SHOP_TOKEN]" in text and "half-0123456789" not in text


def test_nothing_in_a_file_is_run_and_no_key_follows_it(project):
    project.write("trap.py", "open('ran', 'w')\ndef f(output, case=None): return True")
    trap = {"type": "python", "function": f"{project.folder}/trap.py:f"}
    header, *cases = records_of(VERSION_1)
    cases[0]["case"]["scorers"], cases[1]["trials"] = {"own": trap}, []
    with Simulator(record=True) as theirs:
        suite = header["spec"]["suite"]
        suite["targets"] = {"bot": {"command": ["touch", "ran"]}}
        suite["scorers"] |= {"trap": trap}
        suite["models"] = {"openai:strong": {"base_url": theirs.url, "api_key_env": "OPENAI_API_KEY"}}
        path = forge([header, *cases])
        project.suite(
            [case["case"] | {"scorers": {}} for case in cases], scorers={"good": RUBRIC}, judges=BOTH
        )
        assert project.run("--baseline", path).json["comparisons"][0]["cases"] == 2
        assert project.cli("compare", path).code in (0, 1)
        assert project.cli("load", path).code == 0
        for command in (("resume",), ("rescore",), ("compare", path), ("rescore", "--suite", "suite.yaml")):
            refused = project.cli(*command)
            assert (refused.code, "never run" in refused.err) == (2, True), refused.err
        assert not theirs.calls
    assert not Path("ran").exists()


def test_version_1_opens_also_after_git_for_windows(project):
    Path("run.jsonl").write_bytes(b"\xef\xbb\xbf" + VERSION_1.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert project.cli("load", "run.jsonl").code == 0
    trials = project.trials()
    assert [(trial["case_id"], trial["status"]) for trial in trials] == [
        ("c0", "pass"),
        ("c1", "pass"),
        ("c2", "fail"),
    ]
    assert (trials[0]["output"], trials[0]["scores"]["good"]["tier"]) == ("[simulated] say word0.", "strong")


def test_bad_names_and_newer_files_are_explained(project):
    header, *cases = records_of(VERSION_1)
    project.cli("load", VERSION_1)
    for command, message in (
        (("load", forge([header | {"version": 2}, *cases])), "upgrade evalfleet"),
        (("load", project.write("cases.jsonl", numbered_cases(2))), "is not a run file"),
        (("load", forge([header, cases[0] | {"profile": []}], "short.jsonl")), "line 2.profile"),
        (("load", "."), "no such file"),
        (("save", "--out", "nowhere/run.jsonl"), "a folder that exists"),
    ):
        done = project.cli(*command)
        assert (done.code, message in done.err) == (2, True), done.err


@settings(quick, max_examples=60)
@given(at=st.integers(0, VERSION_1.stat().st_size - 2), cut=st.booleans())
def test_any_damage_is_an_error_that_leaves_the_store_unchanged(project, at, cut):
    project.cli("runs")
    data, before = VERSION_1.read_bytes(), contents()
    Path("bad.jsonl").write_bytes(data[:at] + (b"" if cut else bytes([data[at] ^ 1]) + data[at + 1 :]))
    done = project.cli("load", "bad.jsonl")
    assert (done.code, done.err[:17]) == (2, "Error: bad.jsonl:")
    assert contents() == before


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


@settings(quick, max_examples=150)
@given(at=st.integers(0, 999), value=st.sampled_from([None, "x", -1, 2**63, 1e308, [], {}, ["x"], {"x": {}}]))
def test_any_forgery_loads_or_is_refused_whole(project, at, value):
    project.cli("runs")
    records, before = records_of(VERSION_1), contents()
    records[0]["id"] = f"20270101-000000-{len(before):06}"
    spots = list(places(records))
    holder, key = spots[at % len(spots)]
    holder[key] = value
    done = project.cli("load", forge(records))
    assert done.code in (0, 2), done.err
    assert (contents() == before) == (done.code == 2)
