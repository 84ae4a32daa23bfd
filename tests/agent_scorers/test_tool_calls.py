import json

import pytest
from harness import shared_data

from evalfleet.pipeline.simulator import Answer
from evalfleet.workers.checks.arguments import Strictness

TOOL_CALLS = {"type": "tool_calls"}
AGENT = """
from evalfleet.workers.tools.decorator import tool

@tool
def search(): return "free"

@tool(writes=True)
def book(): ...

def reply(input):
    search(), book()
    return "Booked."
"""
A, B, C = ("a",), ("b",), ("c",)


def weather(city):
    return {"name": "weather", "arguments": {"city": city}}


def test_suite_settings_alone_reproduce_the_tau_bench_figures(project):
    path = shared_data("taubench_airline.jsonl")
    writes = TOOL_CALLS | {"only": ["book_*", "cancel_*", "send_certificate", "update_reservation_*"]}
    project.suite(
        datasets={"airline": {"path": str(path), "columns": {"expected_tools": "expected_calls"}}},
        targets={"gpt-4o": {"recorded": "messages"}},
        scorers={
            "sequence": TOOL_CALLS | {"order": "exact"},
            "among": TOOL_CALLS | {"allow_extra": True},
            "writes": writes,
            "effects": writes | {"ignore_failed": True, "error_prefix": "Error"},
        },
    )
    assert project.run().json["usage"]["calls"] == 0
    rewards = [json.loads(line)["reward"] == 1 for line in path.read_text("utf-8").splitlines()]
    trials = list(zip(project.trials(), rewards, strict=True))
    agreeing = {
        name: sum((trial["scores"][name]["status"] == "pass") == reward for trial, reward in trials)
        for name in ("sequence", "among", "writes", "effects")
    }
    assert agreeing == {"sequence": 128, "among": 154, "writes": 187, "effects": 195}


def test_a_call_is_used_once(score, trace):
    twice = {"expected_tools": ["search", "search"]}
    assert score(TOOL_CALLS, trace(("search",), ("search",)), **twice)["status"] == "pass"
    once = score(TOOL_CALLS, trace(("search",)), **twice)
    assert (once["status"], once["reason"]) == ("fail", "missing search (recall 1/2, precision 1/1)")
    assert once["value"] == pytest.approx(2 / 3)


def test_one_city_twice_is_not_two_cities(score, trace):
    paris = ("weather", {"city": "Paris"})
    got = score(TOOL_CALLS, trace(paris, paris), expected_tools=[weather("Paris"), weather("Rome")])
    assert got["status"] == "fail"
    assert 'weather: city should be "Rome", not "Paris"' in got["reason"]


def test_a_loose_expectation_leaves_the_call_that_a_strict_one_needs(score, trace):
    made = trace(("weather", {"city": "Paris"}), ("weather", {"city": "Rome"}))
    assert score(TOOL_CALLS, made, expected_tools=["weather", weather("Paris")])["status"] == "pass"


@pytest.mark.parametrize(
    ("settings", "calls", "problem"),
    [
        ({}, [B, A], None),
        ({}, [A, B, ("delete", {"id": 7})], 'extra delete({"id":7})'),
        ({"allow_extra": True}, [A, B, ("delete",)], None),
        ({"allow_extra": ["c"]}, [A, C, B, ("delete",)], "extra delete"),
        ({"ignore": "c"}, [A, C, B], None),
        ({"only": ["a"]}, [C, A], None),
        ({"order": "in_order"}, [B, A], "is out of order"),
        ({"order": "in_order", "allow_extra": True}, [B, A, C, B], None),
        ({"order": "exact", "allow_extra": True}, [A, C, B], "other calls come between"),
        ({"order": "exact", "allow_extra": True}, [A, C, A, B, C], None),
        ({}, [("a", {}, OSError()), A, B], "extra a"),
        ({"ignore_failed": True}, [("a", {}, OSError()), A, B], None),
        ({"ignore_failed": True, "error_prefix": "Error"}, [("a", {}, "Error: no"), B], "missing a"),
    ],
)
def test_order_and_extra_calls(score, trace, settings, calls, problem):
    got = score(TOOL_CALLS | settings, trace(*calls), expected_tools=["a", "b"])
    assert (got["status"], got["value"] == 1) == (("fail", False) if problem else ("pass", True))
    assert (problem or "recall") in got["reason"]


def test_saying_booked_is_not_booking(score, trace):
    for out in ("Booked!", trace(answer="Booked!")):
        assert score(TOOL_CALLS, out, expected_tools=["book"])["status"] == "fail"


def test_no_call_is_expected(score, trace):
    assert score(TOOL_CALLS, trace(), expected_tools=[])["status"] == "pass"
    assert score(TOOL_CALLS, trace(A), expected_tools=[])["status"] == "fail"
    assert score(TOOL_CALLS, "Only text.", expected_tools=[])["status"] == "error"


def test_a_reused_id_gets_the_latest_call(score, trace):
    made = trace(("a", {"n": 1}), ("a", {"n": 2}, OSError()))
    del made[1]  # the first call was never answered
    made[1]["tool_calls"][0]["id"] = made[2]["tool_call_id"] = made[0]["tool_calls"][0]["id"]
    expected = [{"name": "a", "arguments": {"n": 1}}]
    assert score(TOOL_CALLS | {"ignore_failed": True}, made, expected_tools=expected)["status"] == "pass"


def test_broken_arguments_fail_and_do_not_crash(score, trace):
    made = trace(("weather",))
    made[0]["tool_calls"][0]["function"]["arguments"] = '{"city": "Par'
    assert score(TOOL_CALLS, made, expected_tools=[weather("Paris")])["status"] == "fail"


def test_a_spreadsheet_gives_names_with_commas_and_arguments_by_tool(project, trace):
    out = json.dumps(trace(("find", {"q": 1}), ("find", {"q": 2}), ("pay", {"sum": 10.5}))).replace('"', '""')
    rows = [
        f'{name},Hi,"find, find, pay","{{""find"": [{{""q"": 2}}, {{""q"": 1}}], ""pay"": {{""sum"": {sum}}}}}","{out}"'
        for name, sum in (("right", "10.50"), ("wrong", "11"))
    ]
    project.write("cases.csv", "\n".join(["id,input,expected_tools,expected_args,out", *rows]))
    project.suite(datasets={"d": "cases.csv"}, targets={"t": {"recorded": "out"}}, scorers={"it": TOOL_CALLS})
    project.run()
    assert [trial["status"] for trial in project.trials()] == ["pass", "fail"]


def test_a_tool_has_its_own_strictness(score, trace):
    made = trace(("find", {"q": "TEA", "limit": 5}), ("pay", {"sum": 3, "force": True}))
    expected = [{"name": "find", "args": {"q": "tea"}}, {"name": "pay", "input_parameters": {"sum": 3}}]
    loose = TOOL_CALLS | {"arguments": "subset", "normalize": ["case"]}
    assert score(loose, made, expected_tools=expected)["status"] == "pass"
    strict = score(loose | {"per_tool": {"pay": "exact"}}, made, expected_tools=expected)
    assert strict["reason"].startswith("pay: force is not expected (recall 1/2")
    assert (
        score(loose | {"per_tool": {"find": "exact", "pay": "ignore"}}, made, expected_tools=expected)[
            "value"
        ]
        == 0.5
    )


@pytest.mark.parametrize(
    ("rule", "expected", "got", "same"),
    [
        ({}, 1, 1.0, True),
        ({}, 1, True, False),
        ({}, 1, "1", False),
        ({}, [1, 2], [2, 1], False),
        ({"arguments": "subset"}, [{"a": 1}], [{"a": 1, "b": 2}], True),
        ({"arguments": "subset"}, [1], [1, 2], False),
        ({"arguments": "subset"}, {"a": None}, {}, False),
        ({"ignore_arguments": ["x"]}, 1, 2, True),
        ({"normalize": ["case"]}, "Tokyo", "ＴＯＫＹＯ", True),
        ({"normalize": ["space"]}, "a b", " a\n b", True),
        ({"normalize": ["numbers"]}, 1200.5, "$1,200.50", True),
        ({"normalize": ["numbers"]}, 0.3, 0.1 + 0.2, True),
        ({"normalize": ["numbers"]}, 7, "007", False),
        ({"normalize": ["numbers"]}, 1, True, False),
        ({"normalize": ["numbers"]}, "A12", "B12", False),
        ({"normalize": ["dates"]}, "2027-05-20", "May 20th, 2027", True),
        ({"normalize": ["dates"]}, "2027-05-20", "２０２７年５月２０日", True),
        ({"normalize": ["dates"]}, "20 May 2027", "2027-05-20T00:00:00", True),
        ({"normalize": ["dates"]}, "2027-05-20T09:00+09:00", "2027-05-20T00:00Z", True),
        ({"normalize": ["dates"]}, "2027-05-20", "2027-05-20T09:00", False),
        ({"normalize": ["dates"]}, "2027-05-20", "May 20", False),
        ({"normalize": ["dates"]}, "2027-03-04", "03/04/2027", False),
        ({"normalize": ["dates"]}, "before 2027-05-20", "after 2027-05-20", False),
    ],
)
def test_arguments(rule, expected, got, same):
    assert (Strictness(**rule).arguments_differ({"x": expected}, {"x": got}) is None) == same


@pytest.mark.parametrize(
    ("results", "expected", "result", "status"),
    [
        ("subset", {"stock": 3}, '{"stock": 3, "sku": "A"}', "pass"),
        ("exact", {"stock": 3}, '{"stock": 3, "sku": "A"}', "fail"),
        ("subset", 3, "13", "fail"),
        ("contains", "in stock", "It is in stock.", "pass"),
        ("contains", "in stock", "Sold out.", "fail"),
        ("ignore", 3, "13", "pass"),
    ],
)
def test_results(score, trace, results, expected, result, status):
    wanted = [{"name": "a", "result": expected}]
    got = score(TOOL_CALLS | {"results": results}, trace(("a", {}, result)), expected_tools=wanted)
    assert got["status"] == status


@pytest.mark.parametrize(
    ("settings", "fields", "message"),
    [
        ({}, {"expected_tools": ""}, "write [] if no call is expected"),
        ({}, {"expected_tools": ","}, "write [] if no call is expected"),
        ({}, {"expected_tools": "[a, b]"}, "JSON"),
        ({}, {"expected_tools": [{"name": "a", "argumnts": {}}]}, "did you mean 'arguments'"),
        ({}, {"expected_tools": ["search"], "expected_args": {"serch": {}}}, "did you mean 'search'"),
        ({}, {"expected_tools": ["a"], "expected_args": {"a": [{}, {}]}}, "one for each call"),
        ({"only_writes": True}, {"expected_tools": ["a"]}, "list them in `only`"),
    ],
)
def test_mistakes_in_the_input(run_on, trace, settings, fields, message):
    finished = run_on({"it": TOOL_CALLS | settings}, {"out": trace(), **fields})
    assert finished.code == 2
    assert message in finished.err


ORDER = {"type": "tool_order", "first": "check", "then": ["refund"], "same": ["id"]}
CHECK, REFUND = ("check", {"id": 1}), ("refund", {"id": 1})
LIMITS = {"type": "tool_limits"}


@pytest.mark.parametrize(
    ("settings", "steps", "problem"),
    [
        ({"type": "forbidden_tools", "value": ["drop_*"]}, [A], None),
        ({"type": "forbidden_tools", "value": "drop_*"}, [("drop_all", {}, OSError())], "called drop_all"),
        (ORDER, [CHECK, A, REFUND], None),
        (ORDER, [A], None),
        (ORDER, [REFUND, CHECK], "came before"),
        (ORDER, [[CHECK, REFUND]], "came before"),
        (ORDER, [("check", {"id": 2}), REFUND], "with the same id"),
        (ORDER, [(*CHECK, OSError()), REFUND], "came before"),
        (LIMITS | {"max_steps": 1}, [[A, B]], None),
        (LIMITS | {"max_steps": 1}, [A, B], "2 steps, over 1"),
        (LIMITS | {"max_calls": 0}, [A], "1 calls, over 0"),
        (LIMITS | {"per_tool": {"a": 1}}, [A, B, B], None),
        (LIMITS | {"per_tool": {"b": 1}}, [A, B, B], "2 calls of b"),
        (LIMITS | {"max_identical": 1}, [("a", {"q": 1}), ("a", {"q": 2})], None),
        (
            LIMITS | {"max_identical": 1},
            [("a", {"x": 1, "y": 2}), B, ("a", {"y": 2, "x": 1})],
            "2 calls of a(",
        ),
    ],
)
def test_rules(score, trace, settings, steps, problem):
    got = score(settings, trace(*steps))
    assert got["status"] == ("fail" if problem else "pass")
    assert (problem or "") in got["reason"]


def test_a_rule_does_not_pass_on_calls_that_it_cannot_see(score):
    assert score({"type": "forbidden_tools", "value": "drop"}, "Only text.")["status"] == "error"
    assert score(TOOL_CALLS | {"negate": True}, "Only text.", expected_tools=["drop"])["status"] == "error"


def test_a_model_target_says_which_tools_exist_and_which_write(project, simulator, run_on):
    calls = [{"name": "search"}, {"name": "book", "arguments": {"room": 4}}]
    simulator.script = lambda call: Answer(tool_calls=calls) if len(call.body["messages"]) == 1 else None
    tools = {"search": {"result": "free", "description": "Finds rooms."}, "book": {"writes": True}}
    targets, case = {"bot": {"model": "openai:bot", "tools": tools}}, {"expected_tools": ["book"]}
    scorers = {
        "all": TOOL_CALLS,
        "writes": TOOL_CALLS | {"only_writes": True},
        "choice": {"type": "tool_choice"},
    }
    run_on(scorers, case, targets=targets)
    assert [score["status"] for score in project.trials()[0]["scores"].values()] == ["fail", "pass", "pass"]
    assert "Finds rooms." in simulator.calls[-1].question
    assert "did you mean 'book'" in run_on({"it": TOOL_CALLS | {"only": ["bok"]}}, case, targets=targets).err


def test_a_decorator_marks_a_tool_as_writing(project, run_on):
    project.write("agent.py", AGENT)
    scorers, targets = {"it": TOOL_CALLS | {"only_writes": True}}, {"agent": {"python": "agent.py:reply"}}
    run_on(scorers, {"expected_tools": ["book"]}, {"expected_tools": ["search"]}, targets=targets)
    assert [trial["status"] for trial in project.trials()] == ["pass", "fail"]


def test_a_live_target_that_calls_nothing_is_scored_as_such(project, run_on):
    project.write("agent.py", AGENT.replace("search(), book()", "pass"))
    targets = {
        "bot": {"model": "openai:bot", "tools": {"book": {"writes": True}}},
        "agent": {"python": "agent.py:reply"},
    }
    run_on(
        {"calls": TOOL_CALLS, "task": {"type": "task_completion"}}, {"expected_tools": []}, targets=targets
    )
    assert [[score["status"] for score in trial["scores"].values()] for trial in project.trials()] == [
        ["pass", "fail"]
    ] * 2
