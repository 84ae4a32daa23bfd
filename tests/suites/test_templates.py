import jinja2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalfleet.schemas.errors import InputError
from evalfleet.workers.templates import fields_used, fill, render

JINJA = jinja2.Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
PIECES = ["{{ a }}", "{{名前}}", "{{  TRUE }}", "{{- a }}", "{# c #}", "{{ a | upper }}", *"{}%# \nx"]
FIELDS = {"order": {"items": ["本"], "total": 1.5}, "docs": [{"題": None}, "b"], "nothing": None, "n": 2}


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(PIECES), max_size=6).map("".join),
    st.sampled_from(["v", "{{ a }}", "{% x", "\\1"]),
)
def test_the_fast_path_agrees_with_jinja(template, value):
    fields = {"a": value, "名前": "名", "TRUE": "t", "x": "y"}
    try:
        expected = JINJA.from_string(template).render(fields)
    except (jinja2.TemplateError, TypeError):
        with pytest.raises((jinja2.TemplateError, InputError)):
            render(template, fields)
    else:
        assert render(template, fields) == fill(template, fields) == expected


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{{ order }}", '{"items":["本"],"total":1.5}'),
        ("{{ order.items }}", '["本"]'),
        ("{{ order.items | tojson }}", '["本"]'),
        ("{{ docs | join(' ') }}", '{"題":null} b'),
        ("{{ docs[0] | string }}", '{"題":null}'),
        ("{{ [order] | join(attribute='total') }}", "1.5"),
        ("<{{ nothing }}>", "<>"),
        ("<{{ 'many' if n > 5 }}>", "<>"),
        ("{{ gone | default('d') }}", "d"),
        ("{% raw %}{{ n }}{% endraw %}", "{{ n }}"),
        ("{% for key, _ in order | dictsort %}{{ key }};{% endfor %}", "items;total;"),
    ],
)
def test_values_are_shown_as_text_or_readable_json(template, text):
    assert render(template, FIELDS) == text


def test_a_whole_expression_keeps_its_type():
    template = {"a": ["{{ n }}", "{{ n + 1 }}", "#{{ n }}", "{{ n, 1 }}"], "b": "{{ order.items }}", "c": 1}
    assert fill(template, FIELDS) == {"a": [2, 3, "#2", [2, 1]], "b": ["本"], "c": 1}


@pytest.mark.parametrize("way", [render, fill])
@pytest.mark.parametrize(
    "template",
    [
        "{{ gone }}",
        "{{ order.gone }}",
        "{{ gone | join }}",
        "{{ n.__class__ }}",
        "{{ docs.append(1) }}",
        "{{ order.keys }}",
        "{{ n / 0 }}",
    ],
)
def test_missing_and_unsafe_things_are_mistakes(way, template):
    with pytest.raises(InputError):
        way(template, FIELDS)


def test_fields_used_leaves_out_a_templates_own_names():
    assert fields_used({"k": ["{{ a }}", "{% for b in c %}{{ b }}{% endfor %}"]}) == {"a", "c"}
