import json

import pytest

OLD = b'\xef\xbb\xbf{"id": "a1",   "input": "say yes", "expected": "yes"}\r\n{"input": "say no", "expected": "no"}'
NIGHTLY = {
    "name": "nightly",
    "datasets": {"adversarial": "attacks.jsonl"},
    "targets": {"bot": {"model": "openai:bot"}},
    "scorers": {"mentions": {"type": "contains"}},
}


@pytest.fixture
def attacks(service, project):
    service.week(0, requests=40)
    project.write("nightly.yaml", NIGHTLY)
    path = project.folder / "attacks.jsonl"
    path.write_bytes(OLD)
    return path


def promote(project, *options):
    return project.cli("promote", "--suite", "nightly.yaml", "--to", "adversarial", "--json", *options)


def nightly(project, simulator, answer):
    simulator.script = lambda call: answer if "question" in call.text else call.text
    return project.cli("run", "nightly.yaml", "--json", "--no-cache")


def test_a_caught_fall_is_promoted_and_fails_the_nightly_run_until_it_is_cured(
    service, project, simulator, attacks
):
    assert nightly(project, simulator, "sorry").code == 0
    service.week(1)
    fallen = service.week(2, weekend=0.5)
    assert fallen.code == 1
    service.review("a")
    added = promote(project).json["added"]
    assert len(added) == fallen.json["targets"]["live"]["failed"]
    assert attacks.read_bytes().startswith(OLD + b"\n")
    case = json.loads(attacks.read_bytes().splitlines()[-1])
    assert (case["promoted"]["run"], case["promoted"]["case"]) == (fallen.json["run_id"], case["id"])
    assert not case.keys() & {"weight", "stratum", "output"}
    written = attacks.read_bytes()
    assert promote(project).json["duplicates"] == len(added) and attacks.read_bytes() == written

    done = nightly(project, simulator, "so sorry, in other words")
    assert (done.code, done.json["targets"]["bot"]["failed"]) == (1, len(added))
    assert nightly(project, simulator, "here it is").code == 0


@pytest.mark.parametrize("output", ["wrong {{ but }} polite", ""])
def test_a_fault_that_no_scorer_saw_still_fails(service, project, simulator, attacks, output):
    service.week(1, requests=3, output=output)
    service.review("a", lambda row: True)
    assert promote(project).json["same_answer_only"] == 3
    assert [nightly(project, simulator, answer).code for answer in (output or " ", "better")] == [1, 0]


def test_a_nightly_judge_is_shown_the_rejected_answer_and_the_reason(service, project, simulator, attacks):
    service.week(1, requests=1, output="ninety days")
    service.review("a", lambda row: True, note="it is {{ thirty }}")
    project.write("nightly.yaml", NIGHTLY | {"judges": {"cheap": "openai:judge"}})
    assert promote(project).json["same_answer_only"] == 0
    simulator.script = lambda call: (
        call.verdict(passes=not ("it is {{ thirty }}" in call.text and "ninety days" in call.text))
        if call.model == "judge"
        else call.text
    )
    assert project.cli("run", "nightly.yaml", "--json").json["targets"]["bot"]["failed"] == 1


def test_a_golden_set_can_require_two_agreeing_labels(service, project, attacks):
    assert "has a label" in promote(project).err
    service.review("a")
    alone = promote(project, "--agree", 2).json
    assert not alone["added"] and alone["too_few_labels"] > 1 and attacks.read_bytes() == OLD
    first = promote(project, "--dry-run").json["added"][0]
    assert attacks.read_bytes() == OLD
    service.review("b", lambda row: row["input"].endswith(first.replace("-", "q")))
    assert promote(project, "--agree", 2).json["added"] == [first]


def test_a_question_is_added_once_and_a_taken_id_is_changed(service, project, attacks):
    rows = service.log(1, requests=4, output="sorry")
    inputs = ["Say  YES", "question", "QUESTION ", "other question"]
    project.write("logs/app.jsonl", [row | {"input": text} for row, text in zip(rows, inputs, strict=True)])
    project.write("attacks.jsonl", [{"id": "w1-3", "ask": "say yes", "expected": "yes"}])
    dataset = {"path": "attacks.jsonl", "columns": {"input": "ask"}}
    project.write("nightly.yaml", NIGHTLY | {"datasets": {"adversarial": dataset}})
    project.run()
    service.review("a")
    done = promote(project).json
    assert done["duplicates"] == 2 and done["added"][1].startswith("w1-3-")
    assert project.cli("check", "nightly.yaml", "--json").json["cases"] == 3


@pytest.mark.parametrize(
    ("keys", "content", "said"),
    [
        ({"gates": [{"no_regression": True}]}, OLD, "tag: promoted, min_pass_rate: 1"),
        ({"gates": [{"min_pass_rate": 0.01}]}, OLD, "no gate would fail"),
        ({"gates": [{"scorer": "mentions", "min_pass_rate": 1}]}, OLD, "no gate would fail"),
        (
            {"targets": {"bot": {"model": "openai:bot", "prompt": "{{ plan }}"}}},
            OLD,
            "could not run the case",
        ),
        ({"datasets": {"adversarial": "attacks.csv"}}, OLD, "JSON Lines"),
        ({"datasets": {"adversaria": "attacks.jsonl"}}, OLD, "did you mean"),
        ({}, OLD[:-5], "attacks.jsonl:2"),
        ({}, b'[{"input": "q", "expected": "q"}]', "attacks.jsonl:"),
        ({}, b'{"input": "q", "weight": 2, "stratum": {}, "masked": {}}', "is a sample"),
    ],
)
def test_a_refusal_leaves_the_file_as_it_was(service, project, attacks, keys, content, said):
    service.review("a")
    project.write("nightly.yaml", NIGHTLY | keys)
    attacks.write_bytes(content)
    done = promote(project)
    assert done.code == 2 and said in done.err
    assert attacks.read_bytes() == content and not list(project.folder.glob(".promote*"))


def test_a_missing_file_is_made_and_a_link_is_followed(service, project, attacks):
    service.review("a")
    attacks.unlink()
    attacks.symlink_to("elsewhere/real.jsonl")
    assert len(promote(project).json["added"]) == len(attacks.read_bytes().splitlines()) > 0
    assert attacks.is_symlink()
