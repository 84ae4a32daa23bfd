import csv
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalfleet.schemas.traces import read_messages, read_trace

CALL = {"id": "t1", "type": "function", "function": {"name": "find", "arguments": '{"q":"雪"}'}}
OURS = [
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "t1", "content": "down", "is_error": True},
    {"role": "assistant", "content": "Sorry."},
]
USE = {"type": "tool_use", "id": "t1", "name": "find", "input": {"q": "雪"}}
RESULT = {
    "type": "tool_result",
    "tool_use_id": "t1",
    "content": [{"type": "text", "text": "down"}],
    "is_error": True,
}
ANTHROPIC = [
    OURS[0],
    {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm"}, USE]},
    {"role": "user", "content": [RESULT]},
    {"role": "assistant", "content": [{"type": "text", "text": "Sorry."}]},
]
LANGCHAIN = [
    {"type": "human", "content": "Hi"},
    {"type": "ai", "content": [USE], "tool_calls": [{"name": "find", "args": {"q": "雪"}, "id": "t1"}]},
    {"type": "tool", "content": "down", "tool_call_id": "t1", "status": "error"},
    {"type": "ai", "content": "Sorry.", "tool_calls": []},
]
CLASSES = {"human": "HumanMessage", "ai": "AIMessage", "tool": "ToolMessage"}
FORMS = [
    OURS,
    ANTHROPIC,
    LANGCHAIN,
    [{"type": message["type"], "data": message} for message in LANGCHAIN],
    [
        {"lc": 1, "type": "constructor", "id": ["langchain", CLASSES[m["type"]]], "kwargs": m}
        for m in LANGCHAIN
    ],
    {"messages": LANGCHAIN, "next": "end"},
]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_trace(form):
    assert read_trace(form)[:2] == ("Sorry.", OURS)
    assert read_messages(OURS) == OURS


@pytest.mark.parametrize(
    "answer", [{"output": 1, "confidence": 2}, [{"role": "admin", "content": "x"}], [{"role": "user"}], []]
)
def test_a_structured_answer_is_not_taken_for_a_trace(answer):
    assert json.loads(read_trace(answer).text) == answer


def test_traces_in_a_tables_cells(project):
    whole = {"output": "Sorry!", "messages": ANTHROPIC, "context": ["a"], "usage": {"prompt_tokens": 5}}
    with (project.folder / "cases.csv").open("w", newline="", encoding="utf-8") as file:
        cells = [json.dumps(LANGCHAIN), json.dumps(whole), '{"a":  1.10}']
        csv.writer(file).writerows(
            [("id", "expected", "log"), *((n, "Sorry", c) for n, c in enumerate(cells))]
        )
    project.suite(datasets={"d": "cases.csv"}, targets={"a": {"recorded": "log"}})
    project.run()
    first, second, third = project.trials()
    assert first["messages"] == second["messages"] == OURS
    assert (second["output"], second["context"], second["tokens"]["input"]) == ("Sorry!", ["a"], 5)
    assert third["output"] == cells[2]


KEYS = [
    "role",
    "type",
    "content",
    "tool_calls",
    "function",
    "name",
    "id",
    "output",
    "messages",
    "usage",
    "data",
]
WORDS = st.sampled_from(["assistant", "tool", "user", "ai", "text", "tool_use", "function_call", "", 1, None])
VALUES = st.recursive(
    WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(VALUES, VALUES, WORDS)
def test_any_data_is_read_or_clearly_refused(content, calls, role):
    for value in (content, [{"role": role, "content": content, "tool_calls": calls}]):
        with suppress(ValueError):
            trace = read_trace(value)
            assert isinstance(trace.text, str)
            assert all(isinstance(message["content"] or "", str) for message in trace.messages or ())
