import pytest
from harness import numbered_cases
from judging import RUBRIC, answered, calls_to, judged_suite, number, scores, sections

from evalfleet.pipeline.aggregator.notices import family

PANEL = ["openai:j0", "openai:j1", "openai:j2"]


def test_a_panel_votes_and_a_split_escalates(project, simulator):
    votes = ["PPP", "FPF", "PF?", "PP?"]

    def judge(call):
        vote = "F" if call.model == "strong" else votes[number(call)][int(call.model[1])]
        return "Hmm." if vote == "?" else call.verdict(vote == "P", "low")

    simulator.script = judge
    judged_suite(project, answered(4, bot=str), {"cheap": PANEL, "strong": "openai:strong", "audit": False})
    project.run()
    assert [(s["status"], s["tier"], s["confidence"]) for s in scores(project)] == [
        ("pass", "cheap", "high"),
        ("fail", "cheap", "medium"),
        ("fail", "strong", "low"),
        ("pass", "cheap", "medium"),
    ]


def test_a_split_in_the_last_tier_is_no_verdict(project, simulator):
    simulator.script = lambda call: call.verdict(call.model == "j0")
    judged_suite(project, answered(1, bot=str), {"strong": PANEL[:2]})
    assert (project.run().code, scores(project)[0]["reason"]) == (3, "the panel is split")
    judged_suite(project, None, {"strong": [PANEL[0]] * 2})
    assert "twice" in project.run().err


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("openai:gpt-6.1", "openai-responses:o4-mini", True),
        ("anthropic:claude-opus-5-6", "openai:us.anthropic.claude-haiku", True),
        ("openai:meta/Llama-4", "openai:gpt-6.1", False),
    ],
)
def test_families(one, other, same):
    assert (family(one) == family(other)) == same


@pytest.mark.parametrize("doubtful", [True, False])
def test_the_three_notices(project, simulator, doubtful):
    def reply(call):
        if not call.schema:
            return "x" * 2 ** (int(call.question) // 2)
        return call.verdict(number(call) >= 10 if doubtful else number(call) % 2 == 0)

    simulator.script = reply
    project.suite(
        answered(20),
        targets={"bot": {"model": "openai:gpt-6"}},
        judges={"cheap": "openai:gpt-6-mini" if doubtful else "openai:qwen"},
        scorers={"good": {"type": "rubric", "criteria": list("abcdefg" if doubtful else "abcdef")}},
    )
    out = project.cli("run", "suite.yaml").out
    assert [text in out for text in ("same model family", "more than 6 criteria", "follow length")] == [
        doubtful
    ] * 3


def test_correctness_holds_the_output_to_the_reference(project, simulator):
    simulator.script = lambda call: call.verdict(sections(call)["reference"] in sections(call)["output"])
    cases = [{"input": "Returns?", "expected": "30 days", "bot": f"In {n} days"} for n in (30, 90)]
    judged_suite(project, [case | {"id": case["bot"]} for case in cases], scorer={"type": "correctness"})
    project.run()
    assert [score["status"] for score in scores(project)] == ["pass", "fail"]
    project.write("cases.jsonl", [cases[0] | {"expected": ""}])
    assert project.run().code == 2


def test_steps_are_written_once_reviewed_and_then_fixed(project, simulator):
    simulator.script = lambda call: (
        {"steps": ["Read it.", "確認する"]} if "steps" in call.schema["properties"] else None
    )
    judged_suite(project, answered(2, bot=str), scorer={"type": "geval", "criterion": "It is clear."})
    refused = project.run()
    assert refused.code == 2 and "evalfleet steps" in refused.err
    assert "2. 確認する" in project.cli("steps", "suite.yaml").out
    saved = project.folder / "suite.steps.yaml"
    saved.write_text(saved.read_text().replace("Read it.", "Read it twice."))
    assert "No scorer lacks" in project.cli("steps", "suite.yaml").out
    assert project.run().code == 0
    assert ["1. Read it twice." in call.text for call in simulator.calls] == [False, True, True]
    judged_suite(project, None, scorer={"type": "geval", "criterion": "It is short."})
    assert project.run().code == 2


TREE = {
    "check": {"type": "contains", "value": "ticket"},
    "else": 0,
    "then": {
        "ask": "Is it polite?",
        "else": 0.2,
        "then": {"ask": "How complete?", "answers": {"fully": 1, "partly": 0.6}},
    },
}


def test_a_tree_asks_only_along_its_path(project, simulator):
    def judge(call):
        return call.verdict(("rude" if "polite" in call.text else "half") not in sections(call)["output"])

    simulator.script = judge
    outputs = ["nothing", "rude ticket", "half ticket", "ticket"]
    judged_suite(
        project, answered(4, bot=outputs.__getitem__), scorer={"type": "tree", "root": TREE, "pass_at": 0.6}
    )
    project.run()
    found = [(score["status"], score["value"], score["tier"]) for score in scores(project)]
    assert found == [("fail", 0, None), ("fail", 0.2, "cheap"), ("pass", 0.6, "cheap"), ("pass", 1, "cheap")]
    assert len(simulator.calls) == 5


@pytest.mark.parametrize("check", [TREE["check"], {"type": "regex", "pattern": "t$"}, {"type": "no_leaks"}])
def test_a_tree_of_checks_needs_no_judge(project, check):
    root = {"check": check, "then": 1, "else": 0}
    judged_suite(project, answered(1, bot=lambda n: "ticket"), {}, {"type": "tree", "root": root})
    assert project.run().code == 0


def test_an_output_with_no_trace_is_no_evidence_that_a_call_was_not_made(project):
    deleted = {"type": "tool_calls", "value": ["delete"]}
    scorers = {
        "tree": {"type": "tree", "root": {"check": deleted, "then": 0, "else": 1}},
        "group": {"type": "weighted", "scorers": {"deleted": deleted}, "negate": True},
    }
    judged_suite(project, answered(1, bot=str), {}, scorers=scorers)
    project.run()
    assert [score["status"] for score in project.trials()[0]["scores"].values()] == ["error"] * 2


def test_a_rubric_that_is_the_same_for_all_still_takes_a_cases_own_criteria(project, simulator):
    first, second, third = answered(3, bot=str)
    judged_suite(project, [first, second | {"rubric_criteria": {"own": "It rhymes."}}, third])
    project.run()
    assert [len(score["detail"]["criteria"]) for score in scores(project)] == [1, 2, 1]


@pytest.mark.parametrize(
    ("root", "problem"),
    [
        ({"ask": "Good?", "then": 1}, "a node is"),
        ({"ask": "Good?", "then": 0.5, "else": 0}, "no leaf reaches 1"),
        (1, "the same score"),
        (TREE | {"check": RUBRIC}, "root.check.type"),
        (TREE | {"check": {"type": "contains"}}, "expected"),
    ],
)
def test_a_broken_tree_is_refused(project, root, problem):
    judged_suite(project, answered(1, bot=str), scorer={"type": "tree", "root": root})
    done = project.run()
    assert done.code == 2 and problem in done.err


def test_scorers_that_need_a_reference_pass_over_unlabelled_datasets(project, simulator):
    project.write("live.jsonl", [{"input": "Hello"}])
    scorers = {
        "by_default": {"type": "contains"},
        "by_template": {"type": "rubric", "criteria": {"says": "It says {{ expected }}"}},
        "by_setting": RUBRIC | {"reference": True},
        "exempt": {"type": "contains", "value": "{{ expected | default('Hello') }}", "reference": False},
        "free": RUBRIC,
    }
    keys = {"datasets": {"golden": "cases.jsonl", "live": "live.jsonl"}, "judges": {"cheap": "openai:cheap"}}
    project.suite(numbered_cases(1), scorers=scorers, **keys)
    assert project.run().code == 2
    project.suite(scorers=scorers, unlabelled=["live"], **keys)
    assert project.run().code == 0
    golden, live = ([n for n, s in t["scores"].items() if s["status"] == "pass"] for t in project.trials())
    assert (golden, live) == (list(scorers), ["exempt", "free"])
    project.suite(scorers=scorers, unlabelled=["lives"], **keys)
    assert "did you mean 'live'" in project.run().err


def test_a_scorer_can_look_at_one_turn(project, simulator):
    roles = ("user", "assistant") * 2
    talk = [
        {"role": role, "content": text} for role, text in zip(roles, ("a", "first", "b", "last"), strict=True)
    ]
    scorers = {f"turn{n}": {"type": "equals", "value": "first", "turn": n} for n in (1, -1, 3)}
    judged_suite(project, answered(1, bot=lambda n: talk), scorers=scorers | {"good": RUBRIC | {"turn": 1}})
    project.run()
    assert [score["status"] for score in project.trials()[0]["scores"].values()] == [
        "pass",
        "fail",
        "error",
        "pass",
    ]
    assert "last" not in calls_to(simulator, "cheap")[0].question
