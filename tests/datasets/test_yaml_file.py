import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalfleet.pipeline.datasets.yaml_file import TypedNumber, read_yaml
from evalfleet.schemas.errors import InputError


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("yaml") / "suite.yaml"

    def load(text):
        path.write_bytes(text.encode())
        return read_yaml(path)

    return load


TEXT = [
    "no",
    "yes",
    "on",
    "True",
    "2024-01-02",
    "12:30",
    "007",
    "01.5",
    "1_000",
    "0x1F",
    ".nan",
    "1e999",
    "+1",
]


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        *((text, text) for text in [*TEXT, "9" * 30]),
        *((text, TypedNumber(text)) for text in ["1.10", "0.70", "1e-3", ".5"]),
        *[("true", True), ("false", False), ("~", None), ("", None), ("-12", -12), ("0.5", 0.5)],
        *[("'1.10'", "1.10"), ("!!str 12", "12"), ("''", "")],
    ],
)
def test_scalars_keep_their_meaning(load, typed, value):
    read = load(f"key: {typed}").data["key"]
    assert (read, type(read)) == (value, type(value))


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.from_regex(r"[-+]?[0-9.][0-9._exo]{0,22}", fullmatch=True))
def test_a_number_always_prints_as_typed(load, typed):
    assert str(load(f"key: {typed}").data["key"]) == typed


def test_keys_are_text(load):
    assert list(load("1: a\ntrue: b\n1.10: c\nnull: d").data) == ["1", "true", "1.10", "null"]


def test_own_keys_win_over_merged_ones_and_copies_are_apart(load):
    data = load("a: &a {x: [1], y: 1}\nb: &b {x: 2, z: 2}\nc:\n  y: 3\n  <<: [*a, *b]").data
    assert data["c"] == {"x": [1], "y": 3, "z": 2}
    assert data["c"]["x"] is not data["a"]["x"]


def test_lines(load):
    document = load("\ufeff# note\r\nname: a\r\ngates:\r\n  - tag: x\r\n  - tag: y\r\n    min: 1\r\n")
    places = [(), ("gates",), ("gates", 1), ("gates", 1, "min"), ("gates", 1, "absent", 0)]
    assert [document.line_of(place) for place in places] == [2, 3, 5, 6, 5]


def test_an_empty_file_is_none(load):
    assert load("# nothing\n").data is None


def test_depth_up_to_the_limit_is_read(load):
    text = "[" * 64 + "]" * 64
    assert load(text).data == json.loads(text)


def chain(levels, width):
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * width)}]" for n in range(1, levels)]
    return "\n".join(["a0: &a0 x", *lines])


REFUSED = {
    "2: the key 'a' is already on line 1": "a: 1\na: 2",
    "2: .*quote the text": "a: 1\nprompt: {{ input }}",
    "1: .*quote": "prompt: {{ input }} and more",
    "2: not valid YAML": 'a: 1\nb: "open\nc: 2\nd: 3',
    "3: not valid YAML": "a: 1\nb: 2\n c: 3",
    "1: .*nested more than 64": "[" * 200_000,
    "65: .*nested more than 64": chain(80, 1),
    r"\d+: aliases expand": chain(12, 9),
    "2: aliases expand": f"a: &a {'x' * 2**20}\nb: [{'*a, ' * 20}]",
    "1: .*no finished anchor": "a: &a [*a]",
    "2: a no-break": "a:\n  b:\u00a0c",
    "1: the tag": "a: !!set {x}",
    "1: '<<' merges only mappings": "<<: 1",
    "3: a second document": "a: 1\n---\nb: 2",
    "2: .*control character": "a: ééé\nb: \0",
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_name_the_line(load, message):
    with pytest.raises(InputError, match=f"suite.yaml:{message}"):
        load(REFUSED[message])
