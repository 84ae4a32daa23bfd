"""Each check and each of its options, on one answer."""

import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalfleet.schemas.case import Case
from evalfleet.schemas.errors import InputError
from evalfleet.schemas.trial import Output
from evalfleet.workers.checks.json_values import same_json
from evalfleet.workers.checks.structure import ABSENT, pick
from evalfleet.workers.kinds import make_scorer
from evalfleet.workers.scorer import Subject

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)
PERSON = {"type": "object", "required": ["age"], "properties": {"age": {"$ref": "#/$defs/age"}}}
PERSON["$defs"] = {"age": {"type": "integer", "minimum": 0}}


def score(kind, answer, options=None, **fields):
    scorer = make_scorer({"type": kind, **(options or {})})
    scorer.set_up(None)
    output = answer if isinstance(answer, Output) else Output(text=answer)
    return asyncio.run(scorer.score(Subject("it", Case(id="c", **fields), output, 0, None)))


# The type, its options, the case's `expected`, answers that pass, answers that fail.
TABLE = [
    ("equals", {}, "Paris", ["Paris", " Paris\n"], ["paris", "Paris.", ""]),
    ("equals", {"trim": False}, "a", ["a"], ["a "]),
    ("equals", {"ignore_case": True}, "Straße", ["STRASSE"], ["Strase"]),
    ("equals", {}, "é\nb", ["e\u0301\r\nb"], ["e\nb"]),
    ("equals", {}, 0, ["0"], ["", "1"]),
    ("equals", {}, False, ["false"], ["0"]),
    ("equals", {}, {"a": [1, True]}, ['{ "a": [1.0, true] }'], ['{"a": [1, 1]}', '{"a": [1]}', "a"]),
    ("equals", {}, {"a": "1.10"}, ['{"a": 1.1}', '{"a": "1.10"}'], ['{"a": 1.2}', '{"a": "1.1"}']),
    ("equals", {}, ["1", "1.5"], ['["1", "1.5"]'], ['[1, "1.5"]', '["1", 1.5]']),
    ("contains", {}, "ABC", ["xABCx"], ["abc", "ＡＢＣ"]),
    ("contains", {"ignore_width": True}, "ガABC", ["ｶﾞＡＢＣ"], ["ガabc"]),
    ("contains", {}, ["a", "b"], ["b a"], ["a"]),
    ("contains", {"match": "any"}, ["a", "b"], ["b"], ["c"]),
    ("contains", {"negate": True}, ["a", "b"], ["c"], ["a", "a b"]),
    ("contains", {"negate": True, "match": "all"}, ["a", "b"], ["a"], ["a b"]),
    ("contains", {}, '["a, b", "c|d"]', ["c|d a, b"], ["a b c d"]),
    ("contains", {}, "[1]", ["see [1]"], ["1 source"]),
    ("contains", {"value": "\n", "negate": True}, None, ["one line"], ["two\nlines"]),
    ("contains", {"value": "Total: {{ expected }}"}, 5, ["Total: 5"], ["5"]),
    ("recall", {}, ["a", "b"], ["ab"], ["a"]),
    ("recall", {"min": 0.6, "ignore_case": True}, ["a", "A", "b", "c"], ["b c"], ["a"]),
    ("regex", {"pattern": r"^\d{3}$"}, None, ["123"], ["1234"]),
    ("regex", {"value": "yes", "ignore_case": True}, None, ["YES"], ["no"]),
    ("regex", {"pattern": "sorry", "negate": True}, None, ["fine"], ["so sorry"]),
    ("regex", {"pattern": "{{ expected }}"}, "a.c", ["abc"], ["ac"]),
    ("regex", {"pattern": "^{{ expected }}$"}, "a.c (", ["a.c ("], ["abc ("]),
    ("regex", {"pattern": "^{{ expected | upper }}.$"}, "a.c", ["A.C!"], ["ABC!"]),
    ("number", {}, "1,234.50", ["7, so $1234.5."], ["1234.5 or 7", "none", "1234.51"]),
    ("number", {"tolerance": 0.1}, 0.3, ["0.4", "0.2"], ["0.41"]),
    ("number", {"relative_tolerance": 0.01, "tolerance": 1}, -200, ["-202"], ["-203", "200"]),
    ("number", {"pattern": "(?m)^A: *(.+)$"}, 5, ["A: 4\nA: 5\n6"], ["5", "A: 5\nA: 4", "A: 4 or 5"]),
    ("number", {"pattern": r"x=(\d)|y=(\d)"}, 5, ["x=1 y=5"], ["y=5 x=1"]),
    ("number", {}, 2**63 - 1, [str(2**63 - 1)], [str(2**63)]),
    ("json", {}, None, ["{}", " 1 "], ["", "{'a': 1}", "NaN", "```json\n{}\n```", "{} ok"]),
    ("json", {"fenced": True}, None, ["```json\n{}\n```\n", "{}"], ["Here: ```json\n{}\n```"]),
    ("json", {"schema": PERSON}, None, ['{"age": 3}'], ["{}", '{"age": -1}', '{"age": true}']),
    ("json", {"schema": {"format": "date"}}, None, ['"2024-02-29"'], ['"2023-02-29"']),
    ("json_field", {"path": "a[-1].b"}, "x", ['{"a": [1, {"b": "x"}]}'], ['{"a": []}', "x"]),
    ("json_field", {"path": "n"}, "3", ['{"n": 3}', '{"n": "3"}'], ['{"n": 4}']),
    ("json_field", {"path": "n"}, True, ['{"n": true}'], ['{"n": 1}', '{"n": "true"}']),
    ("json_field", {"path": "n", "value": "null"}, None, ['{"n": null}'], ["{}"]),
    ("required_fields", {"fields": ["a", "b.c"]}, None, ['{"a": 0, "b": {"c": false}}'], ['{"a": 1}', "[]"]),
    ("required_fields", {"fields": "a"}, None, ['{"a": [0]}'], ['{"a": " "}', '{"a": null}', '{"a": []}']),
    ("required_fields", {"fields": "{{ expected }}", "min": 0.5}, ["a", "b"], ['{"b": 1}'], ["{}"]),
    ("length", {"min": 2, "max": 3}, None, ["日本", " abc\n"], ["a", "abcd"]),
    ("length", {"max": 2, "unit": "words"}, None, ["one\ntwo"], ["a b c"]),
    ("latency", {"max_s": 1}, None, [Output(latency_s=1)], [Output(latency_s=1.01)]),
    ("cost", {"max_usd": 0.01}, None, [Output(cost_usd=0)], [Output(cost_usd=0.02)]),
]


@pytest.mark.parametrize(("kind", "options", "expected", "passing", "failing"), TABLE)
def test_what_passes_and_what_fails(kind, options, expected, passing, failing):
    statuses = [score(kind, answer, options, expected=expected).status for answer in passing + failing]
    assert statuses == ["pass"] * len(passing) + ["fail"] * len(failing)


def test_a_share_is_the_value_and_the_reason_names_what_is_missing():
    recall = score("recall", "a b c", expected=["a", "b", "c", "z"])
    assert (recall.value, recall.reason) == (0.75, 'has 3 of 4; lacks "z"')
    fields = score("required_fields", '{"a": 1}', {"fields": ["a", "b"]})
    assert (fields.value, fields.reason) == (0.5, 'lacks "b"')


@pytest.mark.parametrize("negate", [False, True])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("latency", {"max_s": 1}),
        ("cost", {"max_usd": 1}),
        ("regex", {"pattern": "^(a|aa)+$", "timeout_s": 0.02}),
    ],
)
def test_what_cannot_be_told_is_an_error(kind, options, negate):
    result = score(kind, "a" * 80 + "!", options | {"negate": negate})
    assert (result.status, result.value) == ("error", None)


@pytest.mark.parametrize("blank", [None, "", " \n", [], {}])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("equals", {}),
        ("contains", {}),
        ("recall", {}),
        ("number", {}),
        ("regex", {"pattern": "{{ expected }}"}),
        ("json_field", {"path": "a"}),
        ("required_fields", {"fields": "{{ expected }}"}),
    ],
)
def test_an_empty_value_is_a_mistake(kind, options, blank):
    with pytest.raises(InputError, match=r"empty|lacks"):
        score(kind, "{}", options, expected=blank)


@pytest.mark.parametrize(
    ("kind", "options", "expected", "problem"),
    [
        ("contains", {}, ["a", ""], "empty item"),
        ("contains", {}, "[]", "empty item"),
        ("contains", {"value": "Total: {{ expected }}"}, "", "is empty"),
        ("regex", {"pattern": "^{{ expected | trim }}"}, " ", "is empty"),
        ("regex", {"pattern": "{{ expected }}"}, ["cat", "dog"], "one pattern"),
        ("regex", {"pattern": "{{ expected }}"}, "(", "not a valid regular expression"),
        ("number", {}, "1,5", "not one number"),
        ("number", {}, "3 or 4", "not one number"),
        ("json", {"schema": {"type": "text"}}, None, "not valid JSON Schema"),
        ("json", {"schema": {"name": "string"}}, None, "any JSON would pass"),
        ("json", {"schema": {"items": {"$ref": "#/$defs/gone"}}}, None, "not inside the schema"),
        ("json", {"schema": {"$ref": "other.json"}}, None, "not inside the schema"),
        ("length", {}, None, "give a min"),
        ("length", {"min": 3, "max": 2}, None, "min not above max"),
    ],
)
def test_a_check_that_could_not_work_is_refused(kind, options, expected, problem):
    with pytest.raises(InputError, match=problem):
        score(kind, "{}", options, expected=expected)


keys = st.text("abc日_- ", min_size=1, max_size=4)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-3, 3) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=6,
)


@seeded
@given(st.lists(keys | st.integers(0, 3), min_size=1, max_size=5))
def test_every_spelling_of_a_path_finds_the_value(steps):
    data = "found"
    for step in reversed(steps):
        data = [None] * step + [data] if isinstance(step, int) else {step: data}
    dotted = ".".join(map(str, steps))
    bracketed = "".join(f"[{json.dumps(step, ensure_ascii=False)}]" for step in steps)
    assert [pick(data, path) for path in (dotted, f"$.{dotted}", bracketed, f"${bracketed}")] == ["found"] * 4
    assert pick(data, f"{dotted}.0") is pick(data, f"z.{dotted}") is ABSENT


def test_keys_that_look_like_paths():
    data = {"a.b": 1, "x": {"a.b": 2, "0": 3}, "$id": {"n": 4}}
    assert [pick(data, path) for path in ("a.b", "x['a.b']", "x.0", "$id.n", "$")] == [1, 2, 3, 4, data]


@seeded
@given(values, values)
def test_json_is_equal_when_its_canonical_text_is(left, right):
    assert same_json(left, json.loads(json.dumps(left, sort_keys=True)))
    assert same_json(left, right) == (json.dumps(left, sort_keys=True) == json.dumps(right, sort_keys=True))
