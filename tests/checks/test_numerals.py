from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalfleet.workers.checks.numerals import last_number_text, number_texts, only_number

seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)
FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


def last_number(text):
    return only_number(last_number_text(text))


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("It is 42.", "42"),
        ("-$1,200.50", "-1200.5"),
        ("−5 °C", "-5"),
        ("pages 3-5", "5"),
        ("pages 3–5", "5"),
        ("(2+2)-1", "1"),
        ("about .5", ".5"),
        ("1.5e3", "1500"),
        ("3/4 cup", "0.75"),
        ("50%", "50"),
        ("答えは１，２３４円", "1234"),
        ("٤٢", "42"),
        ("12 m²", "12"),
        ("1½ cups", "1.5"),
        ("-¼", "-0.25"),
        ("1\u202f234", "1234"),
        (r"\boxed{1{,}234}", "1234"),
        (r"$-\frac{1}{2}$", "-0.5"),
        (r"-\$5", "-5"),
    ],
)
def test_the_last_number(text, number):
    assert last_number(text) == Decimal(number)


@pytest.mark.parametrize(
    "text", ["1,5", "0,500", "1.234,5", "1.2.3", "1/2/2024", "1/0", "10³", "10^3", "1,2,3"]
)
def test_an_ambiguous_number_is_not_read_as_one_of_its_parts(text):
    assert last_number(text) is None


@seeded
@given(
    st.decimals(-(10**12), 10**12, places=3) | st.integers(-(10**30), 10**30).map(Decimal),
    st.sampled_from(["{:f}", "{:,f}", "{:e}"]),
    st.sampled_from(["", "From 3 and 4.5 we get ", "A: $", "**", "答えは", "x = "]),
    st.sampled_from(["", ".", ", I think", " km²", "**", "円。", "%"]),
    st.booleans(),
)
def test_a_written_number_is_read_back(number, form, before, after, wide):
    written = form.format(number)
    assert last_number(before + (written.translate(FULL_WIDTH) if wide else written) + after) == number


@seeded
@given(st.lists(st.sampled_from([*"0019.,/-+e^$ ²½٤a", r"\frac{1}{0}", "{,}"]), max_size=12).map("".join))
def test_any_text_gives_a_finite_number_or_none(text):
    number = only_number(text)
    assert number is None or number.is_finite()


@settings(seeded, max_examples=1000)
@given(
    st.lists(
        st.sampled_from([*"01５.,，/-e^$  \n。は²½٤a\u202f", "234", r"\frac{1}{2}", "{,}", "\\"]), max_size=12
    ).map("".join)
)
def test_reading_from_the_end_finds_the_same_last_number(text):
    assert last_number_text(text) == (number_texts(text) or [None])[-1]
