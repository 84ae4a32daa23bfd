import json
import re

import pytest

METRICS = (
    "task_completion",
    "argument_correctness",
    "tool_choice",
    "step_efficiency",
    "plan_quality",
    "plan_adherence",
)
ALL = {kind: {"type": kind} for kind in METRICS}
TOOLS = {"available_tools": ["search", "book"]}


def section(call, name):
    return re.search(rf"<{name}-(\w+)>\n(.*)\n</{name}-\1>", call.question, re.DOTALL)[2]


def verdicts(*words):
    return [{"number": n, "reason": f"why {n}", "verdict": word} for n, word in enumerate(words, 1)]


def reading_judge(call):
    """Goes by the prompt alone, so a metric that shows the wrong thing gets the wrong verdict."""
    made = [step for step in json.loads(section(call, "steps")) if "call" in step]
    if "requirements" in call.schema["properties"]:
        booked = any(step["tool"] == "book" and "result" in step for step in made)
        met = booked or "Book" not in section(call, "input")
        verdict = "done_by_tool" if met else "not_done"
        return call.verdict() | {"requirements": [{"requirement": "Do it", "reason": "", "verdict": verdict}]}
    keys = [(step["tool"], step["arguments"]) for step in made]
    return call.verdict() | {
        "calls": verdicts(*("no" if key in keys[:n] else "yes" for n, key in enumerate(keys)))
    }


def test_each_fault_fails_on_its_own_layer_alone(project, simulator, run_on, trace):
    simulator.script = reading_judge
    scorers = {
        "answer": {"type": "contains"},
        "lookup": {"type": "tool_calls", "only": ["stock"]},
        "task": {"type": "task_completion"},
        "efficient": {"type": "step_efficiency"},
        "no_loops": {"type": "tool_limits", "max_identical": 2},
        "permitted": {"type": "forbidden_tools", "value": ["run_sql"]},
    }
    count = {
        "input": "How many A-1?",
        "expected": "12",
        "expected_tools": [{"name": "stock", "arguments": {"sku": "A-1"}}],
    }
    booking = {"input": "Book room 4.", "expected": "booked", "expected_tools": []}
    report = {"input": "Report on sales as JSON.", "expected": '{"sales": "up"}', "expected_tools": []}
    free, search = ("availability", {"room": 4}, "free"), ("search", {"q": "sales"}, "up")
    cases = [
        (count, [("stock", {"sku": "A-1"}, 12)], set()),
        (count, [("stock", {"sku": "B-2"}, 12)], {"lookup"}),
        (booking, [free, ("book", {"room": 4})], set()),
        (booking, [free], {"task"}),
        (booking, [free, ("book", {"room": 4}, OSError("taken"))], {"task"}),
        (report, [search], set()),
        (report, [search] * 5, {"efficient", "no_loops"}),
        (report, [("run_sql", {"q": "select"}, "up")], {"permitted"}),
    ]
    run_on(scorers, *(case | {"out": trace(*steps, answer=case["expected"])} for case, steps, _ in cases))
    unpassed = [
        {name: score["status"] for name, score in trial["scores"].items() if score["status"] != "pass"}
        for trial in project.trials()
    ]
    assert unpassed == [dict.fromkeys(failing, "fail") for *_, failing in cases]


@pytest.mark.parametrize("judge", ["openai:judge", "anthropic:judge"])
def test_one_call_each_with_a_schema_that_is_the_same_for_every_case(simulator, run_on, trace, judge):
    cases = [
        TOOLS | {"out": trace("I will search.", *[("search", {"q": n}) for n in range(size)])}
        for size in (1, 4)
    ]
    finished = run_on(ALL, *cases, judges={"cheap": judge})
    assert (finished.code, finished.json["usage"]["calls"]) == (0, 12)
    schemas = {json.dumps(call.schema) for call in simulator.calls}
    assert len(schemas) == 5  # argument_correctness and step_efficiency share theirs
    assert not re.search("minimum|maximum|minItems|maxItems|Length|anyOf|\\$ref", "".join(schemas))


def test_the_cache_ignores_call_ids_but_not_calls(run_on, trace):
    def paid(city):
        return run_on(ALL, TOOLS | {"out": trace(("search", {"city": city}))}).json["usage"]["calls"]

    assert [paid("Oslo"), paid("Oslo"), paid("Rome")] == [6, 0, 6]


def test_no_evidence_is_a_skip_that_costs_nothing(project, simulator, run_on, trace):
    assert run_on(ALL, TOOLS | {"out": "All done!"}).code == 3
    assert {score["status"] for score in project.trials()[0]["scores"].values()} == {"skipped"}
    on_steps = {kind: ALL[kind] for kind in ALL.keys() - {"task_completion", "tool_choice"}}
    run_on(on_steps, {"out": trace()})
    assert {score["status"] for score in project.trials()[0]["scores"].values()} == {"skipped"}
    assert not simulator.calls


def test_a_credulous_judge_cannot_credit_a_call_that_was_never_made(score, trace):
    got = score(ALL["task_completion"], trace(answer="Booked!"))
    assert got["status"] == "fail"
    assert "no call succeeded" in got["reason"]


def planned(*followed):
    return [{"step": f"step {n}", "reason": "", "followed": word} for n, word in enumerate(followed)]


@pytest.mark.parametrize(
    ("kind", "reply", "status", "value"),
    [
        ("argument_correctness", {"calls": verdicts("yes", "no")}, "fail", 0.5),
        ("argument_correctness", {"calls": verdicts("yes")}, "error", None),
        ("argument_correctness", {"calls": verdicts("yes") * 2}, "error", None),
        ("step_efficiency", {"calls": verdicts("yes", "maybe")}, "error", None),
        ("tool_choice", {"used_every_needed_tool": "no"}, "fail", 2 / 3),
        ("task_completion", {"requirements": []}, "skipped", None),
        ("plan_quality", {"plan": []}, "skipped", None),
        ("plan_quality", {"complete": {"reason": "", "verdict": "partly"}}, "pass", 5 / 6),
        ("plan_quality", {"complete": {"reason": "", "verdict": "no"}}, "fail", 2 / 3),
        ("plan_adherence", {"plan": []}, "skipped", None),
        ("plan_adherence", {"plan": planned("yes", "no", "yes"), "stayed_within_plan": "no"}, "fail", 0.5),
    ],
)
def test_arithmetic(simulator, score, trace, kind, reply, status, value):
    simulator.script = lambda call: call.verdict() | reply
    got = score(ALL[kind], trace("I will search, then book.", ("search",), ("book",)), **TOOLS)
    assert (got["status"], got["value"]) == (status, pytest.approx(value))


@pytest.mark.parametrize(("passes", "status"), [(True, "skipped"), (False, "fail")])
def test_choosing_no_tool(simulator, score, trace, passes, status):
    simulator.script = lambda call: call.verdict(passes)
    assert score(ALL["tool_choice"], trace(), **TOOLS)["status"] == status
    assert section(simulator.calls[0], "available_tools") == '["search","book"]'


def test_tool_choice_needs_the_tools(run_on, trace):
    finished = run_on({"it": ALL["tool_choice"]}, {"out": trace()})
    assert finished.code == 2
    assert "available_tools" in finished.err


def test_an_unsure_cheap_judge_is_overruled(project, simulator, run_on, trace):
    simulator.script = lambda call: (
        call.verdict(confidence="low") if call.model == "small" else call.verdict(False)
    )
    judges = {"cheap": "openai:small", "strong": "anthropic:large"}
    run_on({"it": ALL["step_efficiency"]}, {"out": trace(("search",))}, judges=judges)
    got = project.trials()[0]["scores"]["it"]
    assert (got["status"], got["tier"]) == ("fail", "strong")
