"""Each log holds one request: a question, a call to `track`, and an answer."""

import csv
import json

import pytest

QUESTION = [{"role": "user", "content": "Where is it? I am ann@example.com"}]
ARGUMENTS = {"mail": "ann@example.com"}
SECONDS = 1772442000


def langfuse():
    shared = {"trace_id": "t1", "start_time": "2026-03-02 09:00:00.000", "user_id": "u1"}
    tool = {"id": "b", "parent_observation_id": "a", "type": "TOOL", "name": "track"}
    root = {"id": "a", "parent_observation_id": None, "type": "SPAN", "name": "chat"}
    return [
        shared | tool | {"input": json.dumps(ARGUMENTS), "output": "shipped"},
        shared | root | {"input": json.dumps(QUESTION), "output": '"On its way."'},
    ]


def langfuse_api():
    names = {"trace_id": "traceId", "start_time": "startTime", "user_id": "userId"}
    names["parent_observation_id"] = "parentObservationId"
    return [{names.get(name, name): value for name, value in row.items()} for row in langfuse()]


def langsmith():
    shared = {"trace_id": "t1", "start_time": "2026-03-02T09:00:00", "session_id": "project"}
    asked = {"lc": 1, "id": ["langchain", "HumanMessage"], "kwargs": {"content": QUESTION[0]["content"]}}
    root = {"id": "t1", "run_type": "chain", "extra": {"metadata": {"user_id": "u1"}}}
    root |= {
        "inputs": {"messages": [[asked]]},
        "outputs": {"messages": [asked, {"type": "ai", "content": "On its way."}]},
    }
    tool = {"id": "b", "parent_run_id": "t1", "run_type": "tool", "name": "track"}
    return [shared | tool | {"inputs": ARGUMENTS, "outputs": {"output": "shipped"}}, shared | root]


def otel():
    def line(name, second, asked, answered):
        values = {
            "gen_ai.input.messages": json.dumps(asked),
            "gen_ai.output.messages": json.dumps([answered]),
        }
        attributes = [
            {"key": k, "value": {"stringValue": v}} for k, v in (values | {"user.id": "u1"}).items()
        ]
        span = {"traceId": "t1", "spanId": name, "parentSpanId": "http", "attributes": attributes}
        span["startTimeUnixNano"] = f"{SECONDS + second}000000000"
        return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}

    asked = {"role": "user", "parts": [{"type": "text", "content": QUESTION[0]["content"]}]}
    call = {
        "role": "assistant",
        "parts": [{"type": "tool_call", "id": "b", "name": "track", "arguments": ARGUMENTS}],
    }
    result = {"role": "tool", "parts": [{"type": "tool_call_response", "id": "b", "response": "shipped"}]}
    answer = {"role": "assistant", "parts": [{"type": "text", "content": "On its way."}]}
    return [line("second", 2, [asked, call, result], answer), line("first", 0, [asked], call)]


CALL = {"id": "b", "type": "function", "function": {"name": "track", "arguments": '{"mail":"<EMAIL_1>"}'}}
OUTPUT = [
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "b", "content": "shipped"},
    {"role": "assistant", "content": "On its way."},
]


@pytest.mark.parametrize("rows", [langfuse, langfuse_api, langsmith, otel])
def test_a_trace_spread_over_files_and_delivered_twice_is_one_case(project, sample, rows):
    for number, row in enumerate([*rows(), rows()[1]]):
        project.write(f"logs/{number}.jsonl", [row])
    [case], report = sample("logs")
    assert (case["id"], case["timestamp"], case["user_id"]) == ("t1", "2026-03-02T09:00:00Z", "u1")
    assert case["input"] == [{"role": "user", "content": "Where is it? I am <EMAIL_1>"}]
    assert case["output"] == OUTPUT
    assert (report["duplicates"], report["unusable"]) == (1, [])


def test_langfuse_as_csv_with_an_orphan_and_a_trace_outside_the_window(project, sample):
    tool, root = langfuse()
    early = {"trace_id": "t0", "start_time": "2026-01-01 00:00:00"}
    with (project.folder / "log.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(root))
        writer.writeheader()
        writer.writerows([tool, root, tool | {"trace_id": "lost"}, root | early, tool | early])
    [case], report = sample("log.csv", "--since", "2026-03-01")
    assert case["output"] == OUTPUT and report["outside_window"] == 1
    assert [entry["places"] for entry in report["unusable"]] == [["log.csv:4"]]


def test_openai_calls_keep_tool_calls_parts_and_failures(project, sample):
    parts = [{"type": "text", "text": "Soon."}]
    messages = [{"role": "assistant", "content": content} for content in ("Soon.", parts)] + OUTPUT[:1]
    responses = [{"choices": [{"message": message}]} for message in messages] + [{"error": "overloaded"}]
    request = {"model": "bot", "messages": QUESTION, "user": "u1"}
    rows = [{"request": request, "response": r | {"created": SECONDS + n}} for n, r in enumerate(responses)]
    project.write("log.jsonl", [*rows, {"request": 5}])
    cases, report = sample("log.jsonl", "--by", "model")
    assert [case["output"] for case in cases] == ["Soon.", "Soon.", OUTPUT[:1], None]
    assert cases[0]["stratum"]["model"] == "bot"
    assert report["unusable"] == [{"reason": "not in the openai form", "count": 1, "places": ["log.jsonl:5"]}]


def test_half_an_emoji_in_a_json_list_costs_one_row(project, sample):
    rows = [
        {"timestamp": "2026-03-02T10:00:00Z", "input": text, "output": "Soon."}
        for text in ("When?", "Cut off \ud83d", "Where?")
    ]
    project.write("log.json", json.dumps(rows, indent=1))
    cases, report = sample("log.json", "--since", "2026-03-01")
    assert sorted(case["input"] for case in cases) == ["When?", "Where?"]
    assert [entry["places"] for entry in report["unusable"]] == [["log.json:7"]]
