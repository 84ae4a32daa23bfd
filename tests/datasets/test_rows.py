import csv
import io
import json
import sys
import tracemalloc
from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalfleet.pipeline.datasets import json_file
from evalfleet.pipeline.datasets.rows import read_rows
from evalfleet.schemas.errors import InputError

KNOWN = ("id", "input", "expected_output")
ROW = {"id": "007", "input": "a, b; c", "expected_output": "1.10"}
quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")

    def read(name, content, **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_rows(folder / name, **{"known": KNOWN} | options))

    return read


def workbook(*sheets, formats=()):
    from openpyxl import Workbook

    book = Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    for cell, number_format in formats:
        sheet[cell].number_format = number_format
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("a.csv", '\ufeffid,input,expected_output\r\n007,"a, b; c",1.10\r\n', 2),
        ("a.CSV", 'sep=;\n ID ;Input;Expected Output\n;;\n\n007;"a, b; c";1.10', 5),
        ("a.csv", 'Cases, v2,\nID,12,\n\nid,input,expectedOutput\n007,"a, b; c",1.10', 5),
        ("a.csv", 'id, input, expected_output\n007, "a, b; c", 1.10', 2),
        ("a.csv", ',id,input,expected_output,\n0,007,"a, b; c",1.10,', 2),
        ("a.csv", "id\tinput\texpected_output\r007\ta, b; c\t1.10", 2),
        ("a.tsv", "id\tinput\texpected_output\n007\ta, b; c\t1.10", 2),
        ("a.jsonl", '\ufeff\r\n{"ID": "007", "input": "a, b; c", "expected_output": 1.10}\r\n', 2),
        ("a.json", f"[\n\n{json.dumps(ROW, indent=2)}\n]", 3),
        ("a.yml", "# cases\n- id: 007\n  input: a, b; c\n  Expected output: 1.10\n-\n", 2),
    ],
)
def test_files_as_people_save_them(read, name, content, line):
    assert read(name, content) == [(line, ROW)]


def test_data_that_reads_like_a_header_stays_data(read):
    assert read("a.csv", "input,note\nid,input\n") == [(2, {"input": "id", "note": "input"})]


def test_a_title_is_skipped_without_known_names(read):
    assert read("a.csv", "Labels\na;b\n1,5;2\n", known=()) == [(3, {"a": "1,5", "b": "2"})]


def test_an_exact_name_wins_over_another_spelling(read):
    assert read("a.csv", "Input,input\na,b") == [(2, {"Input": "a", "input": "b"})]


def test_another_encoding_is_a_setting(read):
    content = "input\ncafé".encode("cp1252")
    with pytest.raises(InputError, match="set `encoding`"):
        read("a.csv", content)
    with pytest.raises(InputError, match="'ansi-ish' is not an encoding"):
        read("a.csv", content, encoding="ansi-ish")
    assert read("a.csv", content, encoding="cp1252") == [(2, {"input": "café"})]


def test_awkward_json_values(read):
    big = "9" * 50
    [(_, row)] = read("a.jsonl", f'{{"a": NaN, "b": [{big}, 1e999, 10.50], "c": "\\u0000\\ud83d\\ude00"}}')
    assert row == {"a": None, "b": [big, "1e999", 10.5], "c": "\0😀"}


REFUSED = {
    "a.csv:3: the header has 2 cells and this row has 3": "id,input\n1,a\n2,b,\n",
    "a.csv:4: the header has 2 cells and this row has 1": 'id,input\n1,"a\nb"\n2\n',
    "a.csv:2: a quote is not closed": 'id,input\n1,"a\n2,b\n',
    "a.csv:1: two columns are named 'input'": "input,input\na,b",
    "a.csv:2: 'Input' and 'INPUT' both stand for": "Input,INPUT\na,b",
    "a.csv:2: column 3 has a value but no name": "id,input,\n1,a,b",
    "a.csv:3: the header appears again": "id,input\n1,a\nid,input",
    "a.csv:2: holds a NUL": "input\na\0b",
    "a.jsonl:2: the key 'a' appears twice": '{"a": 1}\n{"a": 1, "a": 2}',
    "a.jsonl:2: not valid JSON": '{"a": 1}\n{"a": 1\n{"a": 1}',
    "a.jsonl:1: text holds half of a surrogate": '{"a": "\\ud83d"}',
    "a.jsonl:1: a number has too many digits": '{"a": %s}' % ("9" * 5000),
    "a.jsonl:3: the key 'b' appears twice": '{"a": 1}\r\r{"a": [{"b": 1,\r"b": 2}]}',
    "a.jsonl:1: the row has no named fields": '"text"',
    "a.jsonl:1: lists and objects are nested": '{"a":' + "[" * 64 + "]" * 64 + "}",
    "b.jsonl:1: lists and objects are nested": '{"a":' * 100_000,
    "a.json:1: the file is not a list": '{"cases": [{"input": "a"}]}',
    "a.json:2: a ',' or the closing": '[\n{"a": 1}',
    "a.json:2: text follows": '[{"a": 1}]\n[{"a": 2}]',
    "a.yaml:1: the file is not a list": "cases: []",
    "a.xlsx: is not a readable workbook": "id,input",
    "a.xls: the ending gives no known format": "",
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_name_file_line_and_cause(read, message):
    with pytest.raises(InputError, match=message):
        read(message.partition(":")[0], REFUSED[message])


LAYOUTS = {
    "a.csv": ("input\n", "%s\n", ""),
    "a.jsonl": ("", '{"input": "%s"}\n', ""),
    "a.json": ("[", '{"input": "%s"},', "{}]"),
    "a.yaml": ("", "- input: %s\n", ""),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_size_limit(read, name):
    layout = "".join(LAYOUTS[name])
    [(_, row)] = read(name, layout % ("x" * 5_000_000))
    assert len(row["input"]) == 5_000_000
    with pytest.raises(InputError, match="larger than 16 MB"):
        read(name, layout % ("x" * 17_000_000))


@pytest.mark.parametrize("name", LAYOUTS)
def test_memory_is_flat(tmp_path, name):
    start, row, end = LAYOUTS[name]
    (tmp_path / name).write_text(start + row % ("x" * 20_000) * 500 + end)
    tracemalloc.start()
    try:
        count = sum(1 for _ in read_rows(tmp_path / name, known=KNOWN))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert count == 500
    assert peak < 4_000_000


@quick
@given(st.lists(st.text(',;\t"|\r\n aé\u2028'), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_csv_round_trip(read, texts, separator):
    rows = [{"id": str(index), "input": text} for index, text in enumerate(texts)]
    writer = csv.DictWriter(content := io.StringIO(), ["id", "input"], delimiter=separator)
    writer.writeheader()
    writer.writerows(rows)
    assert [row for _, row in read("a.csv", content.getvalue())] == rows


scalars = st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.text(max_size=30)
values = scalars | st.lists(scalars | st.floats(allow_nan=False, allow_infinity=False), max_size=4)


@quick
@given(st.lists(st.fixed_dictionaries({"a": values, "b": values}), max_size=4), st.integers(1, 40))
def test_json_round_trip_wherever_the_window_ends(read, rows, chunk):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_file, "_CHUNK", chunk)
        assert read("a.jsonl", "\n".join(map(json.dumps, rows))) == list(enumerate(rows, 1))
        assert [row for _, row in read("a.json", json.dumps(rows, indent=1))] == rows


def test_xlsx_cells_read_as_typed(read):
    rows = [
        ["Cases"],
        [],
        ["ID", "Input", "a", "b", "c", "d", "e"],
        [7, 1.1, 1.234, 0.5, date(2024, 1, 2), True],
    ]
    formats = [("A4", "000"), ("B4", "0.00"), ("C4", "0.0"), ("D4", "0%")]
    assert read("a.xlsx", workbook([["Read me"]], rows, formats=formats)) == [
        (4, {"id": "007", "input": "1.10", "a": "1.234", "b": "50%", "c": "2024-01-02", "d": "true", "e": ""})
    ]


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ([[["input"], ["#N/A"]]], "cell A2 shows the error #N/A"),
        ([[["input"], ["=1+1"]]], "cell A2 is a formula with no result"),
        ([[["input"], ["a"]], [["input"], ["b"]]], "both hold rows"),
    ],
)
def test_ambiguous_workbooks(read, sheets, message):
    with pytest.raises(InputError, match=message):
        read("a.xlsx", workbook(*sheets))


def test_parquet_values_become_json(read):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    row = {"Input": b"a", "n": Decimal("1.10"), "x": [float("nan")], "at": {"t": datetime(2024, 1, 2, 3)}}
    parquet.write_table(arrow.Table.from_pylist([row]), content := io.BytesIO())
    assert read("a.parquet", content.getvalue()) == [
        (1, {"input": "a", "n": "1.10", "x": [None], "at": {"t": "2024-01-02T03:00:00"}})
    ]
    with pytest.raises(InputError, match="not readable as Parquet"):
        read("a.parquet", "id,input\n1,a\n")


def test_parquet_without_pyarrow_says_what_to_install(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"evalfleet\[parquet\]"):
        read("a.parquet", "")
