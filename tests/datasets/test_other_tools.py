import csv
import json

import pytest


def statuses(project):
    result = project.run()
    assert result.code in (0, 1), result.err
    return [trial["status"] for trial in project.trials()]


def save_as(project, ending, rows):
    if ending == "jsonl":
        project.write("cases.jsonl", rows)
    else:
        with (project.folder / "cases.csv").open("w", newline="") as stream:
            cells = [[v if isinstance(v, str) else json.dumps(v) for v in row.values()] for row in rows]
            csv.writer(stream).writerows([rows[0], *cells])
    return {"golden": f"cases.{ending}"}


@pytest.mark.parametrize("ending", ["jsonl", "csv"])
def test_a_ragas_conversation_reaches_the_model(project, simulator, ending):
    turns = [
        {"content": "Weather?", "metadata": None, "type": "human"},
        {"content": "", "type": "ai", "tool_calls": [{"name": "weather", "args": {"city": "Oslo"}}]},
        {"content": "Rain", "type": "tool"},
        {"content": "It rains.", "type": "ai", "tool_calls": None},
        {"content": "Thanks", "type": "human"},
    ]
    project.suite(datasets=save_as(project, ending, [{"user_input": turns, "reference": "Thanks"}]))
    assert statuses(project) == ["pass"]
    sent = simulator.calls[0].body["messages"]
    assert [turn["role"] for turn in sent] == ["user", "assistant", "tool", "assistant", "user"]
    assert sent[2]["tool_call_id"] == sent[1]["tool_calls"][0]["id"]


def test_ragas_reference_tool_calls(project):
    call = {"name": "weather", "args": {"city": "Oslo"}}
    turns = [{"content": "Weather?", "type": "human"}, {"content": "", "type": "ai", "tool_calls": [call]}]
    wanted = [call, call | {"args": {"city": "Rome"}}]
    rows = [{"user_input": turns, "reference_tool_calls": [one]} for one in wanted]
    project.suite(
        rows, targets={"log": {"recorded": "user_input"}}, scorers={"calls": {"type": "tool_calls"}}
    )
    assert statuses(project) == ["pass", "fail"]


def test_openai_evals_items(project):
    rows = [
        {"item": {"input": text, "ideal": "cat"}, "sample": {"output_text": text}} for text in ("cat", "dog")
    ]
    targets = {
        "bot": {"model": "openai:bot", "prompt": "{{ item.input }}"},
        "log": {"recorded": "output_text"},
    }
    project.suite(rows, targets=targets)
    assert statuses(project) == ["pass", "pass", "fail", "fail"]


@pytest.mark.parametrize("ending", ["jsonl", "csv"])
def test_deepeval_tool_calls(project, ending):
    def calls(city):
        return [{"name": "weather", "description": None, "input_parameters": {"city": city}, "output": None}]

    rows = [
        {"input": city, "actual_output": "Rain", "tools_called": calls(city), "expected_tools": calls("Oslo")}
        for city in ("Oslo", "Rome")
    ]
    scorers = {"calls": {"type": "tool_calls"}, "text": {"type": "equals", "value": "Rain"}}
    project.suite(
        datasets=save_as(project, ending, rows),
        targets={"log": {"recorded": "actual_output"}},
        scorers=scorers,
    )
    assert statuses(project) == ["pass", "fail"]


@pytest.mark.parametrize("kind", ["equals", "contains"])
@pytest.mark.parametrize("field", ["target", "ideal"])
def test_any_answer_of_a_list_is_right(project, simulator, kind, field):
    simulator.script = lambda call: call.question
    rows = [{"input": text, field: ["UK", "Britain"]} for text in ("Britain", "France")]
    project.suite([*rows, {"input": "UK", field: ["UK"]}], scorers={"s": {"type": kind}})
    assert statuses(project) == ["pass", "fail", "pass"]


@pytest.mark.parametrize("ending", ["jsonl", "csv"])
def test_inspects_metadata_gives_fields_without_changing_ids(project, ending):
    datasets = save_as(project, ending, [{"input": "a cat", "target": "cat", "metadata": {"pet": "dog"}}])
    ids = set()
    for value, status in [("{{ expected }}", "pass"), ("{{ pet }}", "fail"), ("{{ metadata.pet }}", "fail")]:
        project.suite(datasets=datasets, scorers={"s": {"type": "contains", "value": value}})
        assert statuses(project) == [status]
        ids.add(project.trials()[0]["case_id"])
    assert len(ids) == 1
