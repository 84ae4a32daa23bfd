import json
import subprocess
import sys

import pytest
from harness import ROOT, shared_data

from evalfleet.schemas.errors import InputError
from evalfleet.workers.privacy.masking import Masker

GERMAN = "Guten Tag, ich heiße Greta Vogel und möchte meine Bestellung gerne wieder zurückgeben."


def masked(text):
    return Masker().mask({"input": text}).fields["input"]


def test_placeholders_are_stable_across_fields_nesting_and_tool_arguments():
    arguments = json.dumps({"to": "ANN@example.com", "last_name": "Müller", "phone": 4155550132, "count": 2})
    call = {"id": "c1", "type": "function", "function": {"name": "send_mail", "arguments": arguments}}
    fields, kinds = Masker(patterns_only=True).mask(
        {
            "input": "I am ann@example.com, not bob@example.com; ring (415) 555-0132. Müller",
            "output": [{"role": "assistant", "content": None, "tool_calls": [call]}],
            "extra": {"bob@example.com": [{"password": "open sesame"}], "total": 12345678.5},
            "plan": "pro",
        }
    )
    assert fields["input"] == "I am <EMAIL_1>, not <EMAIL_2>; ring <PHONE_1>. <NAME_1>"
    function = fields["output"][0]["tool_calls"][0]["function"]
    assert function["name"] == "send_mail"
    expected = {"to": "<EMAIL_1>", "last_name": "<NAME_1>", "phone": "<PHONE_1>", "count": 2}
    assert json.loads(function["arguments"]) == expected
    assert fields["extra"] == {"<EMAIL_2>": [{"password": "<SECRET_1>"}], "total": 12345678.5}
    both = ["email", "name", "phone"]
    assert kinds == {"input": both, "output": both, "extra": ["email", "secret"]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<EMAIL_1> or ann@example.com", "<EMAIL_1> or <EMAIL_2>"),
        ('{"to": "ann@example.com", "to": "nobody"}', '{"to":"nobody"}'),
        ("see data:image/png;base64,AAAA", "see <MEDIA_1>"),
        ('{"a":  [1.50, "b"]}', '{"a":  [1.50, "b"]}'),
        ("I was born on 3rd of May, 1984 and fly on 3 May", "I was born on <BIRTH_DATE_1> and fly on 3 May"),
        ("DOB: 04/12/1990, born in Leeds on May 4", "DOB: <BIRTH_DATE_1>, born in Leeds on <BIRTH_DATE_2>"),
        ("1990-04-12 is my date of birth", "<BIRTH_DATE_1> is my date of birth"),
        ("昭和６０年４月１日生まれです。4月2日に届きます", "<BIRTH_DATE_1>生まれです。4月2日に届きます"),
        ("生年月日は1990/4/12です", "生年月日は<BIRTH_DATE_1>です"),
        ("I am at 48.85837, -2.29448.", "I am at <COORDINATES_1>."),
        ("At 48°51'30.1\"N 2°17'40\"E, lat=48.858", "At <COORDINATES_1>, lat=<COORDINATES_2>"),
        (
            {"lat": 48.858, "gps": [2.29]},
            {"lat": "<COORDINATES_1>", "gps": ["<COORDINATES_2>"]},
        ),
        ("Scores 0.91234, 0.85512; weights 1.2345, 2.3456, 3.4567; 12.50, 13.75 each",) * 2,
        ("I live on Maple Grove Road, near Wall Street", "I live on <ADDRESS_1>, near Wall Street"),
        ("Ship it to Vesturgata 17 today", "Ship it to <ADDRESS_1> today"),
        ("> 88 rua do sol 4\n> apt. 12\n> Braga\n> Portugal 4700", "> <ADDRESS_1>"),
    ],
)
def test_awkward_texts(text, expected):
    assert Masker(patterns_only=True).mask({"input": text}).fields["input"] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Priya Nair wrote to Tom Becker. Priya is in Paris.",
            "<NAME_1> wrote to <NAME_2>. <NAME_1> is in Paris.",
        ),
        ("hi, this is john smith and i want a refund", "hi, this is <NAME_1> and i want a refund"),
        ("Ship it to 42 Elm Street, Apt 4, Portland, OR 97205 today.", "Ship it to <ADDRESS_1> today."),
        ("Mia Li has the login mia_li_36.", "<NAME_1> has the login <NAME_1>_36."),
        ("From: Ann Lee ann@example.com", "From: <NAME_1> <EMAIL_1>"),
        ("Card of JOHN SMITH, booking M05KNL", "Card of <NAME_1>, booking M05KNL"),
        ("Please ask Иван Петров about the invoice", "Please ask <NAME_1> about the invoice"),
        (
            "Hi, I'm mark. I spoke with rose about the Premium plan",
            "Hi, I'm <NAME_1>. I spoke with <NAME_2> about the Premium plan",
        ),
        ("change the booking to oluwaseun adeyemi-okonkwo", "change the booking to <NAME_1>"),
        ("Summer wants a refund. Ask @sarah_connor why.", "<NAME_1> wants a refund. Ask @<NAME_2> why."),
        ("reach me at jo dot smith at gmail dot com", "reach me at <EMAIL_1>"),
        ({"passengers": [{"name": "Sunny Day"}]}, {"passengers": [{"name": "<NAME_1>"}]}),
        (
            {"user_id": "jo.carpenter", "by": {"Fatima": 3, "Total": 3}},
            {"user_id": "<NAME_1>", "by": {"<NAME_2>": 3, "Total": 3}},
        ),
        ("I'm late. I will mark the bill as paid\n@lru_cache\nnpm i @types/node",) * 2,
        ("Your refund was issued. Check Settings for details.",) * 2,
        (
            "山田太郎と申します。山田の電話は０９０－１２３４－５６７８です。",
            "<NAME_1>と申します。<NAME_1>の電話は<PHONE_1>です。",
        ),
        ("佐藤様、担当の鈴木です。", "<NAME_1>様、担当の<NAME_2>です。"),
        ("住所は〒150-0041 東京都渋谷区神南１丁目２番３号です。", "住所は<ADDRESS_1>です。"),
        ("大阪府大阪市北区梅田3-1-1 サクラハイツ101に送ってください。", "<ADDRESS_1>に送ってください。"),
        ("お客様のご注文は明日、東京から発送します。",) * 2,
    ],
)
def test_names_and_addresses(text, expected):
    assert masked(text) == expected


def test_a_name_at_the_end_of_a_long_text_is_reached():
    assert masked("x7 " * 700 + "and then Maria Lopez called").endswith("and then <NAME_1> called")


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("de", GERMAN),
        ("ko", "안녕하세요 저는 김민수입니다 환불을 원합니다"),
        ("ru", "Где мой заказ?"),
        ("zh", "你好，我叫王伟，我们想退货"),
    ],
)
def test_a_language_that_no_model_covers_is_refused(code, text):
    with pytest.raises(InputError, match=f"spacy download MODEL.*--name-model {code}=MODEL"):
        masked(text)


@pytest.mark.parametrize(
    "text",
    [GERMAN, "hola soy mark, quiero cancelar mi pedido 1234\nporque nunca llegó a mi casa en Calle Mayor 5"],
)
def test_even_one_case_in_another_language_is_refused_or_skipped(text):
    cases = [{"input": text}] + [{"input": "Where is it?"}] * 60
    with pytest.raises(InputError, match="found in 1 of 61 cases"):
        Masker().mask_all(cases)
    skipped, kept = Masker().mask_all(cases[:2], skip_uncovered=True)
    assert skipped in ("de", "es") and kept == (cases[1], {})


@pytest.mark.parametrize(
    "address",
    ["Οδός Αγίου Νικολάου 12\nΝέα Σμύρνη\nGreece 17121", "41 ulica pod starim gradom 7 apt. 3 zgornje gorje"],
)
def test_a_foreign_address_is_masked_and_not_taken_for_a_language(address):
    assert not any(word in masked(f"Please send it here:\n{address}") for word in address.split()[1:3])


def test_the_users_own_model_covers_its_language(tmp_path):
    import spacy

    pipeline = spacy.blank("de")
    pipeline.add_pipe("entity_ruler").add_patterns([{"label": "PER", "pattern": "Bestellung"}])
    pipeline.to_disk(tmp_path)
    assert "Bestellung" not in Masker(models={"de": str(tmp_path)}).mask({"input": GERMAN}).fields["input"]
    with pytest.raises(InputError, match="spacy download de_absent"):
        Masker(models={"de": "de_absent"}).mask({"input": GERMAN})


def test_the_goals_on_public_sentences():
    command = [sys.executable, ROOT / "benchmarks/masking.py", shared_data("pii.jsonl")]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
