import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from evalfleet.pipeline.datasets.yaml_file import read_yaml
from evalfleet.pipeline.importers.dialects import as_jinja, as_python_pattern, literal, split_at_commas
from evalfleet.pipeline.importers.writing import as_yaml
from evalfleet.workers.templates import render

quick = settings(derandomize=True, deadline=None, max_examples=150)


@quick
@given(st.text('{}%#" a\n'))
def test_literal_text_renders_as_itself(text):
    assert render(literal(text), {}) == text


@quick
@given(st.lists(st.text('a,"\\ ')))
def test_quoted_items_survive_splitting(items):
    quoted = ['"' + item.replace("\\", "\\\\").replace('"', '""') + '"' for item in items]
    assert split_at_commas(" , ".join(quoted)) == items


@quick
@given(st.text("01.e-:# \n\r\t\xa0\x85truné'"))
def test_written_text_is_read_back_unchanged(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "text.yaml"
    path.write_text(as_yaml([{"a": text, "b": {"type": text}}]), encoding="utf-8")
    assert read_yaml(path).data == [{"a": text, "b": {"type": text}}]


@pytest.mark.parametrize(
    ("pattern", "text", "found"),
    [
        ("a$", "a\n", False),
        (r"[$]\$", "$$", True),
        (r"\d", "１", False),
        (r"\d[\s]\s", "1\xa0\xa0", True),
        ("a[^]b", "a\nb", True),
    ],
)
def test_patterns_keep_their_meaning(pattern, text, found):
    assert bool(regex.search(as_python_pattern(pattern), text)) == found


def test_only_variables_are_renamed():
    template = "id {{ id }} {{ a.id }} {{ 'id' }} {% raw %}{{ id }}{% endraw %} {{ id.length }}"
    assert render(as_jinja(template, {"id": "b"}), {"a": {"id": 1}, "b": "xy"}) == "id xy 1 id {{ id }} 2"
