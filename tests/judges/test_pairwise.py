import pytest
from judging import BOTH, PAIRWISE, answered, calls_to, judged_suite, number, scores, sections

from evalfleet.pipeline.simulator import Answer

SCORERS = {"said": {"type": "length", "min": 1}, "good": PAIRWISE}


def prefers_higher(call):
    seen = sections(call)
    first, second = int(seen["output_A"][0]), int(seen["output_B"][0])
    winner = "A" if first > second else "B" if second > first else "tie"
    return {"criteria": {"helpful": {"reason": "Higher.", "winner": winner}}, "confidence": "high"}


def duel(project, count, new, **keys):
    cases = answered(count, old=lambda n: "5a", bot=new)
    judged_suite(project, cases, targets=("old", "bot"), scorers=SCORERS, **keys)


def test_a_judge_that_always_picks_the_first_yields_only_ties(project, simulator):
    duel(project, 12, lambda n: "6b")
    summary = project.run().json
    (found,) = summary["pairwise"]
    assert [found[key] for key in ("wins", "losses", "ties", "first_position_rate", "p_value")] == [
        0,
        0,
        12,
        1,
        1,
    ]
    assert "100% are ties" in summary["notices"][0]
    assert len(simulator.calls) == 24
    assert not any(name in call.text for call in simulator.calls for name in ("old", "bot "))


@pytest.mark.parametrize(
    ("gate", "code"),
    [(None, 0), ({"no_regression": True}, 1), ({"min_win_rate": 0.2}, 0), ({"min_win_rate": 0.21}, 1)],
)
def test_losses_fail_only_their_own_gate(project, simulator, gate, code):
    simulator.script = prefers_higher
    duel(
        project,
        20,
        lambda n: "6b" if n < 3 else "5b" if n < 5 else "4b",
        gates=gate and [gate | {"scorer": "good"}],
    )
    done = project.run()
    (found,) = done.json["pairwise"]
    assert (done.code, done.json["targets"]["bot"]["passed"]) == (code, 20)
    assert [found[key] for key in ("wins", "losses", "ties", "first_position_rate")] == [3, 15, 2, 0.5]
    assert (found["p_value"], found["win_rate"]) == pytest.approx((2 * 988 / 2**18, 0.2))
    assert "3 wins, 15 losses, 2 ties" in project.cli("resume").out


def test_the_first_criterion_with_a_winner_decides(project, simulator):
    def judge(call):
        ours, theirs = "AB" if sections(call)["output_A"] == "new" else "BA"
        winners = {"safe": "tie", "true": ours, "kind": theirs}
        return {
            "criteria": {k: {"reason": "r", "winner": w} for k, w in winners.items()},
            "confidence": "high",
        }

    simulator.script = judge
    cases = answered(1, old=lambda n: "old", bot=lambda n: "new")
    for order, value in ((["safe", "true", "kind"], 1), (["safe", "kind", "true"], 0)):
        scorer = {"type": "pairwise", "criteria": order}
        judged_suite(project, cases, scorer=scorer, targets=("old", "bot"), gates=[])
        project.cli("run" if value else "rescore", *["suite.yaml"] * value)
        assert scores(project)[0]["value"] == value


def test_a_cheap_judge_that_contradicts_itself_escalates(project, simulator):
    simulator.script = lambda call: (
        None if (call.model, number(call)) == ("cheap", 0) else prefers_higher(call)
    )
    duel(project, 3, lambda n: "6b" if n < 2 else "5a", judges=BOTH | {"audit": False})
    project.run()
    assert [(s["value"], s["tier"]) for s in scores(project)] == [(1, "strong"), (1, "cheap"), (0.5, None)]
    assert len(calls_to(simulator, "strong")) == 2


def test_errors_leave_the_gate_undecided_until_resume_retries_them(project, simulator):
    simulator.script = lambda call: Answer("Hmm.") if number(call) < 2 else prefers_higher(call)
    duel(project, 5, lambda n: "6b", gates=[{"scorer": "good", "min_win_rate": 0.9}])
    done = project.run("--no-cache")
    assert (done.code, done.json["pairwise"][0]["errored"], done.json["targets"]["bot"]["passed"]) == (
        3,
        2,
        5,
    )
    simulator.script = prefers_higher
    simulator.calls.clear()
    assert (project.cli("resume").code, len(simulator.calls)) == (0, 4)


def test_against_a_stored_baseline(project, simulator):
    simulator.script = prefers_higher
    gates = [{"scorer": "good", "no_regression": True}]
    judged_suite(project, answered(8, bot=lambda n: "5a"), scorers=SCORERS, gates=gates)
    first = project.run()
    assert first.code == 3 and "nothing to compare" in first.json["notices"][0]
    project.write("cases.jsonl", answered(9, bot=lambda n: "4b"))
    second = project.run()
    (found,) = second.json["pairwise"]
    assert (second.code, found["baseline"], found["losses"]) == (1, f"bot@{first.json['run_id']}", 8)

    project.write("cases.jsonl", answered(9, bot=lambda n: "3c"))
    worse = project.run().json["run_id"]
    (found,) = project.cli("compare", worse, second.json["run_id"], "--json").json["pairwise"]
    assert (found["wins"], found["losses"]) == (9, 0)  # no verdict against another rival is reused


def test_three_targets_get_ratings_and_a_length_bias_is_named(project, simulator):
    simulator.script = prefers_higher
    cases = answered(30, a=lambda n: "5..", b=lambda n: "3" if n > 3 else "9.......", c=lambda n: "7....")
    judged_suite(project, cases, targets="abc", scorers=SCORERS)
    summary = project.run().json
    assert [rating["target"] for rating in summary["ratings"]] == ["c", "a", "b"]
    assert summary["ratings"][0]["interval"][0] > 0 > summary["ratings"][2]["interval"][1]
    assert (
        len(summary["pairwise"])
        == 3
        == sum("the longer output won 30 of 30" in n for n in summary["notices"])
    )
    assert "rating of c" in project.cli("resume").out


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"gates": [{"scorer": "said", "min_win_rate": 0.5}]}, "needs a pairwise scorer"),
        ({"gates": [{"scorer": "good", "min_pass_rate": 0.5}]}, "gate it with min_win_rate"),
        ({"aspects": {"all": ["good"]}}, "never affects a trial"),
    ],
)
def test_misuse_is_refused_before_any_call(project, simulator, keys, problem):
    duel(project, 1, str, **keys)
    done = project.run()
    assert (done.code, simulator.calls) == (2, []) and problem in done.err


def test_a_suite_with_nothing_to_decide_its_trials_is_told_so(project, simulator):
    only = {"targets": "ab", "scorers": {"good": SCORERS["good"]}}
    judged_suite(project, answered(1, a=str, b=str), **only)
    refused = project.run()
    assert refused.code == 2 and "every trial would be an error" in refused.err
    judged_suite(project, None, gates=[], **only)
    assert any("every trial is an error" in notice for notice in project.run().json["notices"])
    judged_suite(project, None, gates=[{"scorer": "good", "min_win_rate": 0.5}], **only)
    assert project.run().code == 0
