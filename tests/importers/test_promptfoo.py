import json
import re

import pytest
import yaml
from harness import ROOT
from importers.stand_in import CONFIGS, VERDICTS, answer, delay_s, in_order, meets_rubric

from evalfleet.pipeline.simulator import Answer
from evalfleet.schemas.messages import text_of

KEY = "sk-" + "Ab3" * 12
PASSES = {"type": "contains", "value": "hi"}
BASE = {
    "prompts": ["{{q}}"],
    "providers": ["openai:bot"],
    "tests": [{"vars": {"q": "hi"}, "assert": [PASSES]}],
}


def imported(project, *options, **keys):
    project.write("promptfooconfig.yaml", BASE | keys)
    return project.cli("import", "promptfoo", "promptfooconfig.yaml", "--out", "suite.yaml", *options)


def written(project, name="suite.yaml"):
    return yaml.safe_load((project.folder / name).read_text())


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.stem)
def test_the_imported_suite_gives_promptfoos_verdicts(project, simulator, monkeypatch, config):
    def script(call):
        if call.model == "grader":
            return call.verdict(passes=meets_rubric(call.text))
        turns = [
            (turn["role"], text_of(turn["content"]))
            for turn in call.body.get("messages") or call.body["input"]
        ]
        return Answer(answer(call.model, turns), delay_s=delay_s(call.text))

    simulator.script = script
    monkeypatch.setenv("OLLAMA_BASE_URL", simulator.environment["OPENAI_BASE_URL"].removesuffix("/v1"))
    result = project.cli("import", "promptfoo", config, "--out", "suite.yaml")
    assert result.code == 0, result.err
    assert project.run().code == 1
    rows = in_order(project.trials(), project.folder / "suite.yaml")
    marks = " ".join("".join(trial["status"][0].upper() for trial in row) for row in rows)
    assert marks == json.loads(VERDICTS.read_text())[config.name]


def test_a_failure_of_the_first_provider_fails_the_run(project, simulator):
    simulator.script = lambda call: "no" if call.model == "first" else "hi"
    imported(project, providers=["openai:first", "openai:second"])
    assert project.run().code == 1


def test_shared_assertions_go_to_the_suite_and_others_to_their_case(project):
    tests = [
        {"description": "greets", "vars": {"q": "hi"}, "assert": [{"type": "is-json"}]},
        {"vars": {"q": "ho"}},
    ]
    assert imported(project, defaultTest={"assert": [PASSES | {"metric": "polite"}]}, tests=tests).code == 0
    assert written(project)["scorers"] == {"polite": PASSES}
    assert written(project, "suite.cases.yaml") == [
        {"id": "greets", "q": "hi", "scorers": {"is-json": {"type": "json"}}},
        {"id": "test #1", "q": "ho"},
    ]


SCRIPT = {"type": "javascript", "value": "true"}


@pytest.mark.parametrize(
    ("keys", "listed"),
    [
        ({"assert": [PASSES, SCRIPT]}, "assert.1: javascript is not run"),
        ({"assert": [PASSES, SCRIPT], "threshold": 0.1}, "assert.1: javascript"),
        ({"assert": [PASSES, SCRIPT | {"weight": 0}]}, "assert.1: javascript"),
        ({"assert": [PASSES, {"type": "assert-set", "weight": 0, "assert": [SCRIPT]}]}, "assert.1.assert.0"),
        ({"asert": [PASSES]}, "asert: unknown key; did you mean 'assert'?"),
        ({"assert": [PASSES | {"wieght": 2}]}, "assert.0.wieght: unknown key"),
        ({"assert": [{"type": "containz", "value": "a"}]}, "assert.0: there is no assertion 'containz'"),
        ({"assert": [{"type": "not-contains", "value": "{{gone}}"}]}, "assert.0: value: is empty"),
        ({"assert": [{"type": "contains", "value": "{{env.HOME}}"}]}, "assert.0: templates cannot read env"),
        ({"assert": [{"type": "contains", "value": "{{ a b }}"}]}, "assert.0"),
        ({"assert": [{"type": "regex", "value": "("}]}, "assert.0: pattern"),
        ({"assert": [{"type": "python", "value": "context.get('prompt')"}]}, "assert.0: the code reads"),
        ({"assert": [{"type": "python", "value": "file://gone.py"}]}, "assert.0: gone.py"),
        ({"assert": [PASSES | {"transform": "output.trim()"}]}, "assert.0.transform"),
        ({"assert": ["contains"]}, "assert.0: should be a mapping"),
        ({"assert": [PASSES], "options": {"transform": "x"}}, "options.transform"),
        ({"assert": [PASSES], "provider": "echo"}, "provider"),
    ],
)
def test_a_test_that_lost_anything_is_listed_and_cannot_pass(project, keys, listed):
    result = imported(project, tests=[*BASE["tests"], {"vars": {"q": "hi"}} | keys])
    assert result.code == 2
    assert re.search(rf"promptfooconfig.yaml:\d+: tests.1.{re.escape(listed)}", result.err), result.err
    assert project.run().code == 3
    assert [trial["status"] for trial in project.trials()] == ["pass", "error"]


@pytest.mark.parametrize(
    ("keys", "listed"),
    [
        ({"defaultTests": {"assert": [PASSES]}}, "did you mean 'defaultTest'?"),
        ({"defaultTest": "file://gone.yaml"}, "gone.yaml"),
        ({"providers": ["openai:bot", "file://agent.js"]}, "providers.1"),
        ({"providers": ["openai:bot", "openai:assistant:a"]}, "providers.1"),
        ({"providers": [{"id": "openai:bot", "config": {"temprature": 0}}]}, "did you mean 'temperature'?"),
        ({"prompts": ["{{q}}", "file://prompt.js"]}, "prompts.1"),
        ({"prompts": ["{{q}}", "{{ q | nothing }}"]}, "prompts.1"),
        ({"tests": [*BASE["tests"], "file://make.js"]}, "tests.1"),
        ({"tests": [*BASE["tests"], "file://promptfoo*.csv"]}, "no file matches"),
    ],
)
def test_a_loss_outside_the_tests_keeps_all_from_passing(project, keys, listed):
    result = imported(project, **keys)
    assert (result.code, listed in result.err) == (2, True), result.err
    assert project.run().code == 3


def test_a_misspelled_column_is_listed_with_its_line(project):
    project.write("tests.csv", "q,__expcted\nhi,hi\n")
    assert "tests.csv:2: __expcted: unknown key" in imported(project, tests="tests.csv").err
    assert project.run().code == 3


@pytest.mark.parametrize(
    ("key", "keys"),
    [
        ("plainword99", {"providers": [{"id": "openai:bot", "config": {"apiKey": "plainword99"}}]}),
        ("plainword99", {"env": {"OPENAI_API_KEY": "plainword99"}, "description": "uses plainword99"}),
        ("plainword99", {"providers": ["echo", {"id": "https://127.0.0.1/?k=plainword99"}]}),
        (
            "plainword99",
            {"providers": [{"id": "openai:b", "config": {"apiBaseUrl": "http://127.0.0.1/?k=plainword99"}}]},
        ),
        ("plainword99", {"providers": [{"id": "openai:b", "config": {"headers": {"X": "plainword99"}}}]}),
        (KEY, {"providers": [{"id": "openai:bot", "config": {"apiKeyEnvar": KEY}}]}),
        (KEY, {"prompts": [f"{KEY} {{{{q}}}}"]}),
        (KEY, {"tests": [{"description": KEY, "vars": {"q": f"use {KEY}"}}]}),
        (
            KEY,
            {"tests": [{"vars": {"q": "a"}, "assert": [{"type": "python", "value": f"output == '{KEY}'"}]}]},
        ),
        (KEY, {KEY: 1}),
        ("plainword99", {"tests": [{"vars": {"q": "a", "api_key": "plainword99"}}]}),
    ],
)
def test_no_pasted_key_is_copied_or_echoed(project, key, keys):
    result = imported(project, **keys)
    assert result.code == 2
    assert key not in result.out + result.err + "".join(
        path.read_text() for path in project.folder.glob("suite*")
    )


def test_a_variable_that_no_test_sets_is_noted(project):
    assert "No test sets the prompt's 'nmae'" in imported(project, prompts=["{{q}} {{nmae}}"]).out


def test_a_made_up_password_is_a_tests_own_text(project):
    assert imported(project, tests=[{"vars": {"q": "The password is hunter2-hunter2"}}]).code == 0


@pytest.mark.parametrize("name", ["suite.yaml", "suite.cases.yaml"])
def test_nothing_is_overwritten(project, name):
    project.write(name, "mine")
    assert "is already there" in imported(project).err
    assert [path.read_text() for path in project.folder.glob("suite*")] == ["mine"]


def test_a_suite_has_one_judge(project):
    rubrics = [{"type": "llm-rubric", "value": "Kind.", "provider": f"openai:{name}"} for name in "ab"]
    tests = [{"vars": {"q": "hi"}, "assert": rubrics}]
    assert imported(project, "--judge", "openai:c", tests=tests).code == 0
    assert written(project)["judges"] == {"strong": "openai:c"}
    assert (
        "one judge" in project.cli("import", "promptfoo", "promptfooconfig.yaml", "--out", "other.yaml").err
    )


def test_the_manuals_example(project):
    config, suite, cases = re.findall(
        r"```yaml\n(.*?)```", (ROOT / "docs/promptfoo.md").read_text(), re.DOTALL
    )
    assert imported(project, **yaml.safe_load(config)).code == 0
    assert [(project.folder / name).read_text() for name in ("suite.yaml", "suite.cases.yaml")] == [
        suite,
        cases,
    ]
    assert project.run().json["targets"]["gpt-6.1-terra"]["total"] == 2
