import json

import pytest
from harness import shared_data
from judging import BENCHMARK, answered, recorded

SAYS_P = {"mentions": {"type": "contains", "value": "P"}}


@pytest.mark.parametrize(
    ("marked", "segment"),
    [
        ({"tags": ["ja"]}, "tag ja"),
        ({"language": "ja"}, "language = ja"),
        ({"input": "x" * 600}, "input of 500 to 1,999 characters"),
    ],
)
@pytest.mark.parametrize(("dropped", "code"), [("F", 1), (None, 3)])
def test_a_segments_drop_that_the_total_hides(project, marked, segment, dropped, code):
    cases = answered(
        300, old=lambda n: "F" if 10 <= n < 20 else "P", bot=lambda n: dropped if n < 10 else "P"
    )
    cases = [case | {"language": "en"} | (marked if n < 10 else {}) for n, case in enumerate(cases)]
    keys = {"segments": ["language"], "gates": [{"no_regression": True}]}
    project.suite(cases, targets=recorded("old", "bot"), scorers=SAYS_P, **keys)
    done = project.run()
    assert done.code == code and f"in {segment}" in done.json["gates"][0]["reason"]
    if dropped:
        assert done.json["comparisons"][0]["difference"] == 0
        tested = {part["segment"]: part["adjusted_p_value"] for part in done.json["segment_comparisons"]}
        assert tested[segment] == pytest.approx(len(tested) * 2 / 2**10)
        assert f"· golden, {segment}" in project.cli("resume").out


def test_two_draws_of_one_target_seldom_fail_over_20_segments():
    assert 0 < BENCHMARK["false_alarms"](50, 300) <= 0.05


def test_a_field_that_cannot_make_segments_is_refused(project):
    for field, problem in (("langauge", "no case has the field"), ("input", "over 200 values")):
        project.suite(answered(201, bot=str), targets=recorded("bot"), scorers=SAYS_P, segments=[field])
        assert problem in project.run().err


def test_scores_show_a_change_that_passes_do_not(project):
    scorers = {"has": {"type": "recall", "value": list("abc"), "min": 0.5}}
    project.suite(
        answered(10, old=lambda n: "abc", bot=lambda n: "ab"), targets=recorded("old", "bot"), scorers=scorers
    )
    summary = project.run().json
    whole = summary["comparisons"][0]
    assert (whole["p_value"], whole["scores"]["p_value"]) == (1, 2 / 2**10)
    assert whole["scores"]["difference"] == pytest.approx(-1 / 3) and whole["detectable"] > 0.5
    assert summary["targets"]["bot"]["mean"] == pytest.approx(2 / 3)


def test_tau_benchs_rewards(project, simulator):
    rewards = {}
    for row in map(json.loads, shared_data("taubench_airline.jsonl").read_text().rstrip("\n").split("\n")):
        rewards.setdefault(str(row["task_id"]), []).append("P" if row["reward"] else "F")
    flaky = [f"golden/{task}" for task, tries in rewards.items() if len(set(tries)) > 1]
    simulator.script = lambda call: rewards[call.question].pop()
    project.suite([{"id": task, "input": task} for task in rewards], scorers=SAYS_P, repeats=4)
    found = project.run().json["repeats"]["bot"]
    assert [round(chance, 3) for chance in found["pass_all"].values()] == [0.42, 0.273, 0.22, 0.2]
    assert [round(chance, 3) for chance in found["pass_at"].values()] == [0.42, 0.567, 0.66, 0.72]
    assert round(found["standard_error"], 6) == 0.052216
    assert (found["flaky"], found["flaky_cases"]) == (26, flaky)
    assert "pass@4 72.0%, pass^4 20.0%  26 flaky" in project.cli("resume").out


def test_retrieval_and_generation_are_listed_apart(project):
    cases = [{"input": "q", "bot": "P", "context": [{"id": "a", "text": "t"}], "expected_context_ids": ["a"]}]
    project.suite(cases, targets=recorded("bot"), scorers=SAYS_P | {"found": {"type": "id_recall"}})
    layers = {part["scorer"]: part["layer"] for part in project.run().json["slices"] if part["scorer"]}
    assert layers == {"mentions": None, "found": "retrieval"}
    assert "· retrieval: found" in project.cli("resume").out
