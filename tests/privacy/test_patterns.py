import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stdnum import luhn

from evalfleet.workers.privacy.patterns import KINDS, find_private

# Keys are joined here so that no secret scanner takes this file for a leak.
PRIVATE = [
    ("email", "Write to '{}'.", "o'neil+shop@mail.example.co.uk"),
    ("email", "連絡先は{}です", "ｔａｒｏ＠ｅｘａｍｐｌｅ．ｊｐ"),
    ("email", "/signup?mail={}&x=1", "ann%40example.com"),
    ("phone", "It is {}.", "+44 20 7946 0958"),
    ("phone", "It is {}, thanks", "(415) 555-0132 x12"),
    ("phone", "({})", "415.555.0132"),
    ("phone", "Try {} today", "4155552671"),
    ("phone", "Call me on {}", "71 23 45 67"),
    ("phone", "こちらは{}です", "０９０－１２３４－５６７８"),
    ("phone", "こちらは{}です", "03ー1234ー5678"),
    ("phone", "こちらは{}です", "09012345678"),
    ("phone", "こちらは{}です", "03(1234)5678"),
    ("card", "Use {} 12/29", "4111 1111 1111 1111"),
    ("card", "Use {}.", "3782-822463-10005"),
    ("card", "My card is {}", "4111111111111112"),
    ("card", "CVV: {}", "123"),
    ("bank_account", "Pay {} and tell me", "GB82 WEST 1234 5698 7654 32"),
    ("bank_account", "pay {}", "de89370400440532013000"),
    ("bank_account", "普通 {}です", "1234567"),
    ("national_id", "It is {}", "078-05-1120"),
    ("national_id", "My passport number is {}", "TK1234567"),
    ("national_id", "番号は{}です", "6214 9832 0257"),
    ("national_id", "NI {}", "AB 12 34 56 C"),
    ("ip_address", "From {}:8080", "203.0.113.7"),
    ("ip_address", "From {}.", "2001:db8::8a2e:370:7334"),
    ("secret", "Use {}.", "sk-" + "proj-a1B2" * 4),
    ("secret", "Use {}", "AKIA" + "A1B2" * 4),
    ("secret", "Authorization: Bearer {}", "a1b2c3d4" * 3),
    ("secret", "postgres://app:{}@db/main", "hunter"),
    ("secret", "My password is {}.", "hunter22"),
    ("secret", '{{"api_key": "{}"}}', "abcdefgh"),
    ("secret", "{} ok", "-----BEGIN RSA PRIVATE" + " KEY-----\nabc\n-----END RSA PRIVATE KEY-----"),
]
HARMLESS = [
    "Order 4155552671 ships on 2026-03-02 12:30:45 for $1234567.89",
    "Call between 2026-03-02 and 03.04.2026",
    "550e8400-e29b-41d4-a716-446655440000 at 1772442000000",
    "A password is required. max_tokens=1000, api_key=os.environ['KEY']",
    "version 1.2.3.4, a[1::2], std::vector, 12:30:45",
    "pi is 3.14159265358979 and 1,234,567,890 is large",
    "<EMAIL_1>, password: <SECRET_1>, card <CARD_1>",
]


def found(text):
    return [(kind, text[start:end]) for kind, start, end in find_private(text)]


@pytest.mark.parametrize(("kind", "sentence", "value"), PRIVATE)
def test_the_whole_value_is_found_and_nothing_else(kind, sentence, value):
    assert found(sentence.format(value)) == [(kind, value)]


@pytest.mark.parametrize("text", HARMLESS)
def test_other_numbers_and_words_are_left(text):
    assert found(text) == []


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.from_regex(r"[2-6][0-9]{14}", fullmatch=True), st.sampled_from(["", " ", "-"]))
def test_any_card_with_a_right_check_digit(body, mark):
    digits = body + luhn.calc_check_digit(body)
    card = mark.join(digits[at : at + 4] for at in range(0, 16, 4))
    assert found(f"It is {card}.") == [("card", card)]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.text("0123456789 -+().:@ax０ー") | st.sampled_from([row[2] for row in PRIVATE])).map(" ".join)
)
def test_spans_are_ordered_apart_and_inside_the_text(text):
    done = 0
    for kind, start, end in find_private(text):
        assert kind in KINDS and done <= start < end <= len(text)
        done = end
