import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalfleet.pipeline.datasets.cases import read_cases
from evalfleet.schemas.dataset import Dataset
from evalfleet.schemas.errors import InputError


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")

    def read(name, content, columns=(), **options):
        (folder / name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return list(read_cases(Dataset(path=name, columns=dict(columns)), folder, **options))

    return read


def table(**cells):
    csv.writer(content := io.StringIO()).writerows([cells, cells.values()])
    return content.getvalue()


@pytest.mark.parametrize(
    "row",
    [
        {"input": "q", "expected_output": "a", "retrieval_context": ["c"], "actual_output": "x"},
        {"user_input": "q", "reference": "a", "retrieved_contexts": ["c"], "response": "x"},
        {"question": "q", "ground_truth": "a", "contexts": ["c"], "answer": "x"},
        {"input": "q", "target": "a", "context": ["c"]},
        {"input": "q", "ideal": "a", "context": ["c"]},
        {"input": "q", "question": "other", "expected": "a", "ideal": "other", "context": ["c"]},
    ],
)
def test_other_tools_names_fill_what_is_absent(read, row):
    [(_, case, _)] = read("a.jsonl", row)
    assert case.fields == row | {"id": case.id, "input": "q", "expected": "a", "context": ["c"], "tags": []}


@pytest.mark.parametrize(
    ("outputs", "columns"), [(["target"], {}), (["Target"], {}), (["o"], {"o": "target"})]
)
def test_a_recorded_output_is_never_the_reference(read, outputs, columns):
    [row] = read("a.csv", "input,Target\nq,a", columns, outputs=outputs)
    assert (row.case.expected, row.case.fields[outputs[0]]) == (None, "a")


def test_a_mapped_column_stays_usable_in_any_spelling(read):
    [row] = read("a.csv", "USER QUESTION,input\nq,other", {"input": "User Question"}, uses=["user_question"])
    assert row.case.input == row.case.fields["user_question"] == row.case.fields["User Question"] == "q"


def test_dotted_paths_and_columns_that_only_some_rows_have(read):
    rows = [{"item": {"turns": ["q"]}}, {"item": {"turns": ["r"], "gold": "a"}}]
    cases = [row.case for row in read("a.json", rows, {"input": "item.turns.0", "expected": "item.gold"})]
    assert [(case.input, case.expected) for case in cases] == [("q", None), ("r", "a")]


def test_a_missing_column_gets_a_suggestion(read):
    with pytest.raises(InputError, match="'promt', which no row has; did you mean 'prompt'"):
        read("a.csv", "prompt\nq", {"input": "promt"})


def test_numbers_become_text(read):
    [(line, case, named)] = read("a.jsonl", '{"id": 0, "input": 1.10, "tags": [2024], "expected": 0}')
    assert (line, named, case.id, case.input, case.tags, case.expected) == (1, True, "0", "1.10", ["2024"], 0)


def test_a_content_id_is_the_same_in_every_format(read):
    nested = {"q": "q", "expected": 18, "item": {"out": "z"}}
    rows = [
        *read("a.jsonl", {"input": "q", "expected": 18, "tags": ["a"], "out": "x"}, outputs=["out"]),
        *read("a.csv", "id,Expected,input,note,out\n,18,q,,y", outputs=["out"]),
        *read("a.yaml", "- {question: q, ideal: 18}"),
        *read("a.jsonl", {"q": "q", "expected": "18", "kind": "b"}, {"input": "q", "tags": "kind"}),
        *read("a.jsonl", nested, {"input": "q", "out": "item.out"}, outputs=["out"]),
    ]
    assert {(row.case.id, row.named) for row in rows} == {(rows[0].case.id, False)}


def test_other_content_gets_another_id(read):
    rows = read("a.csv", "input,expected,locale\nq,1.1,en\nq,1.10,en\nq,1.1,ja\nr,1.1,en")
    assert len({row.case.id for row in rows}) == 4


def test_only_structured_cells_are_parsed(read):
    messages = [{"role": "user", "content": "q"}]
    cells = table(id="1", input=json.dumps(messages), expected='["a"]', contexts='["c"]', tags="a, b,")
    [row] = read("a.csv", cells)
    assert (row.case.input, row.case.expected, row.case.tags) == (messages, '["a"]', ["a", "b"])
    assert row.case.fields["context"] == ["c"]


@pytest.mark.parametrize("text", ["[1] A source", '{"a": 1}\n{"a": 2}', "{{ input }}"])
def test_prose_that_starts_like_json_stays_text(read, text):
    [row] = read("a.csv", table(input=text, context=text))
    assert row.case.input == row.case.fields["context"] == text


def test_other_json_in_an_input_cell_is_the_text_to_send(read):
    text = '[{"name": "Bo", "role": "admin"}]'
    assert read("a.csv", table(input=text))[0].case.input == text


def test_empty_cells_are_absent_but_for_outputs(read):
    [row] = read("a.csv", "id,input,expected,context,scorers,tags,answer\n1,,,,,,", outputs=["answer"])
    assert row.case.fields == {"id": "1", "tags": [], "answer": ""}


def test_tool_arguments_in_yaml_are_numbers(read):
    [row] = read("a.yaml", "- {expected: 10.50, expected_tools: [{name: pay, arguments: {usd: 10.50}}]}")
    assert row.case.expected == "10.50"
    assert row.case.fields["expected_tools"] == [{"name": "pay", "arguments": {"usd": 10.5}}]


def test_an_assistant_turn_may_have_only_tool_calls(read):
    messages = [{"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]}]
    assert read("a.jsonl", {"input": messages})[0].case.input == messages


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.text("|,;\r\n\"'[ a語"), max_size=4))
def test_lists_survive_a_table(read, items):
    [row] = read("a.csv", table(input="q", tags=json.dumps(items), context=json.dumps(items)))
    assert row.case.tags == row.case.fields["context"] == items


@pytest.mark.parametrize(
    ("message", "content"),
    [
        ("a.jsonl:1: input.0: is not a chat message", {"input": ["q"]}),
        ("a.jsonl:1: input.0.role: .* did you mean 'user'", {"input": [{"role": "usr", "content": "q"}]}),
        ("a.jsonl:1: input.0.content: is missing", {"input": [{"role": "user"}]}),
        ("a.jsonl:1: input: is an empty list", {"input": []}),
        ("a.jsonl:1: id: is a list", {"id": [1]}),
        ("a.jsonl:1: tags: holds more than names", {"tags": {"a": 1}}),
        ("a.jsonl:1: scorers.a: is not an object", {"scorers": {"a": "contains"}}),
        ("a.csv:2: tags: not valid JSON", table(tags="['a', 'b']")),
        ("a.csv:2: input: not valid JSON", table(input='[{"role": "user"')),
        ("a.csv:2: context: text holds half of a surrogate", table(context='["\\ud83d"]')),
        ("a.csv:3: input: is empty", "id,input,expected\n1,q,5\nTotal,,5"),
        ("a.csv:2: input: is empty", "question,expected\n,USD\nq,5"),
        ("a.csv: holds no case", "id,input\n"),
        ("a.json: holds no case", "[]"),
        ("a.jsonl: holds no case", ""),
        ("a.yaml: holds no case", "# none"),
    ],
)
def test_refusals_name_file_line_and_field(read, message, content):
    with pytest.raises(InputError, match=message):
        read(message.partition(":")[0], content)


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.yaml", "a.xlsx"])
def test_a_missing_file(tmp_path, name):
    with pytest.raises(InputError, match=f"{name}: cannot be read"):
        list(read_cases(Dataset(path=name), tmp_path))


def test_tags_take_the_spelling_that_the_run_selects_by(read):
    typed = ["Critical", " critical ", "critical.", "ｃｒｉｔｉｃａｌ", "US", "us", "v11", "Other"]
    (row,) = read("a.json", [{"input": "q", "tags": typed}], tags=["critical", "US", "us", "v1-1"])
    assert row.case.tags == ["critical"] * 4 + typed[4:]
