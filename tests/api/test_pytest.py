import re
import subprocess
import sys

import pytest
from harness import ROOT, numbered_cases

import evalfleet
from evalfleet import assert_passed, score


def broken(output, case):
    raise KeyError("oops")


def flaky(output, case):
    return case["id"] != "c0" or broken(output, case)


@pytest.mark.parametrize(
    ("output", "scorers", "status", "shown"),
    [
        ("a cat", {"type": "contains", "value": "dog"}, "fail", "dog"),
        ("a cat", ["contains", broken], "error", "KeyError"),
        ("a cat", {"type": "contains", "advisory": True}, "error", "Nothing scored"),
        (None, "contains", "error", "no output"),
        ("\x1b[2Jdog", "contains", "fail", "\ufffd"),
    ],
)
def test_a_score_that_did_not_pass_says_why(project, output, scorers, status, shown):
    result = score(output, scorers, expected="cat")
    assert (result.status, bool(result)) == (status, False)
    with pytest.raises(AssertionError, match=shown):
        assert_passed(result)


def test_scoring_takes_traces_and_leaves_no_run(project):
    call = {"id": "1", "type": "function", "function": {"name": "search", "arguments": "{}"}}
    trace = [{"role": "assistant", "tool_calls": [call]}, {"role": "assistant", "content": "Found."}]
    assert_passed(score(trace, "tool_calls", case={"expected_tools": ["search"]}))
    assert score(trace, "tool_calls", case={"expected_tools": ["book"]}).status == "fail"
    assert project.cli("runs", "--json").json == []


def test_scoring_reads_a_case_as_a_dataset_would(project):
    assert_passed(score("a cat\ud83d", "contains", case={"id": 7, "tags": "a, b", "expected_output": "cat"}))


def test_a_judge_is_asked_once_and_is_the_one_that_a_small_run_asks(project, simulator):
    judges = {"cheap": "openai:small", "strong": "openai:large"}
    results = [score("Paris", "rubric", input="Capital?", expected="Paris", judges=judges) for _ in range(2)]
    assert [result.scores["rubric"].tier for result in results] == ["strong"] * 2
    assert len(simulator.calls) == 1


@pytest.mark.parametrize(
    ("scorers", "message"),
    [
        ([], "give at least one"),
        ("contains", "expected"),
        ("rubric", "needs a judge"),
        (5, "should be a mapping"),
    ],
)
def test_mistakes_in_scoring_raise(project, scorers, message):
    with pytest.raises(evalfleet.InputError, match=message):
        score("text", scorers)


@pytest.mark.parametrize(
    ("keys", "shown"),
    [
        ({"scorers": [lambda output, case: (False, "far too rude")]}, "far too rude"),
        ({"scorers": [broken]}, "KeyError"),
        ({"gates": [{"no_regression": True}]}, "undecided"),
        ({"scorers": [flaky], "gates": [{"min_pass_rate": 0.5}]}, "1 of the trials errored"),
        ({"gates": []}, "nothing can fail"),
    ],
)
def test_a_run_never_passes_on_an_error_or_an_undecided_gate(project, keys, shown):
    suite = {
        "datasets": {"d": numbered_cases(4)},
        "targets": {"t": lambda input: input},
        "scorers": ["contains"],
    }
    with pytest.raises(AssertionError, match=shown):
        assert_passed(evalfleet.run(suite | keys))


def test_something_else_is_not_a_pass():
    with pytest.raises(TypeError, match="not a str"):
        assert_passed("true enough")


USERS_TESTS = """
import pytest
from evalfleet import assert_passed, run, score

@pytest.mark.parametrize("number", range(6))
def test_suite(number):
    assert_passed(run("suite.yaml"))

def test_rude():
    assert_passed(score("Go away", {"polite": lambda output, case: (False, "no greeting")}))
"""


def pytest_in(project, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", *arguments]
    return subprocess.run(command, cwd=project.folder, capture_output=True, text=True).stdout


def test_xdist_workers_share_one_store_and_one_cache(project, simulator):
    project.suite(numbered_cases(10))
    project.write("test_mine.py", USERS_TESTS)
    out = pytest_in(project, "-n", "2")
    assert "1 failed, 6 passed" in out, out
    assert re.search(r"fail +polite +no greeting", out)
    assert "asserting.py" not in out
    assert 10 <= len(simulator.calls) <= 20  # at worst each worker's first run
    assert [run["status"] for run in project.cli("runs", "--json").json] == ["passed"] * 6


def test_the_manuals_examples_run(project):
    project.suite(numbered_cases(2))
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    names = {}
    for block in blocks:
        exec(block, names)
    tests = [function for name, function in names.items() if name.startswith("test_")]
    assert len(tests) == 2
    for test in tests:
        test()
