import gzip
import json
import random
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalfleet.pipeline.sampling.sample import draw_sample
from evalfleet.pipeline.sampling.strata import allocate
from evalfleet.pipeline.sampling.times import read_times
from evalfleet.schemas.sampling import Sampling

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)


def row(n, hours=0, **fields):
    moment = (MONDAY + timedelta(hours=hours)).isoformat()
    return {"id": f"r{n}", "timestamp": moment, "input": f"q{n}", "output": f"a{n}"} | fields


def week(count):
    return [row(n, n * 168 / count, plan="rare" if n % 211 == 0 else "usual") for n in range(count)]


def test_weights_give_back_each_stratums_traffic(project, sample):
    rows = week(4200)
    project.write("log.jsonl", rows)
    cases, report = sample("log.jsonl", "--by", "plan")
    assert len(cases) == 100 and report["requests"] == 4200
    weights = Counter()
    for case in cases:
        for value in case["stratum"].values():
            weights[value] += case["weight"]
    assert (weights["weekend"], weights["night"], weights["rare"]) == pytest.approx((1200, 1050, 20))


def test_the_sample_ignores_order_files_and_duplicates_but_not_the_seed(project, sample, monkeypatch):
    monkeypatch.setattr("evalfleet.pipeline.sampling.index._RUN_ENTRIES", 500)
    rows = week(3000)
    project.write("log.jsonl", rows)
    retried = [row(n, 167.9) for n in range(700)]
    shuffled = random.Random(0).sample(rows + retried, 3700)
    project.write("logs/a.jsonl", shuffled[:1000])
    project.write("logs/old/b.jsonl", shuffled[1000:])
    cases, _ = sample("log.jsonl")
    again, report = sample("logs")
    assert again == cases and report["duplicates"] == 700
    other, _ = sample("logs/**/*.jsonl", "--seed", 1)
    assert len({case["id"] for case in cases} & {case["id"] for case in other}) < 15


def test_a_repeated_question_is_traffic_unless_told_otherwise(project, sample):
    project.write("log.jsonl", [row(1), row(1, id="r2"), row(3, id=None), row(3, id=None)])
    assert len(sample("log.jsonl")[0]) == 3
    assert len(sample("log.jsonl", "--duplicates", "content")[0]) == 2


def test_fewer_cases_than_strata_still_stand_for_everything(project, sample):
    project.write("log.jsonl", week(700))
    cases, report = sample("log.jsonl", size=3)
    assert sum(case["weight"] for case in cases) == 700 and report["balanced_by"] == ["day_type"]


def test_a_relative_window_and_strata_in_a_time_zone(project):
    project.write("log.jsonl", [row(n, hours) for n, hours in enumerate([-9.1, -9, 111, 159])])
    asked = Sampling(
        logs="log.jsonl", size=9, last="7d", time_zone="Asia/Tokyo", by="weekday", patterns_only=True
    )
    cases, report = draw_sample(asked, MONDAY + timedelta(hours=159), project.folder)
    assert [(case["id"], *case["stratum"].values()) for case in cases] == [
        ("r1", "weekday", "night", "monday"),
        ("r2", "weekend", "night", "saturday"),
    ]
    assert report.outside_window == 2


def test_unusable_rows_are_counted_and_named_but_not_quoted(project):
    lines = [row(1), '{"input": "ann@example.com', [1], row(4, timestamp="01/02/2026"), row(5, input=""), ""]
    lines += [{"id": 7, "timestamp": 1772409600, "input": "q"}, row(8, output=None, cost=float("nan"))]
    project.write(
        "log.jsonl", "\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
    )
    done = project.cli("sample", "log.jsonl", "--size", 9, "--out", "s.jsonl", "--patterns-only")
    assert "Wrote 2 of 2" in done.out and "unusable 5" in done.out and "ann@" not in done.out + done.err
    for reason, line in {"valid JSON": 2, "object": 3, "Unix time": 4, "no input": 5, "no output": 7}.items():
        assert f"{reason} (1): log.jsonl:{line}\n" in done.out


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("ending", ["jsonl", "json", "csv", "xlsx", "parquet"])
def test_every_file_type_gives_the_same_case(project, sample, ending, zipped):
    logged = {"Key": 7, "When": "2026-03-02 09:00:00", "req": {"text": "a,\nb"}, "Output": "ok", "rating": 4}
    path = project.folder / f"log.{ending}"
    if ending == "parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist([logged]), path)
    elif ending == "xlsx":
        book = openpyxl.Workbook()
        book.active.append(list(logged))
        book.active.append(list((logged | {"req": json.dumps(logged["req"])}).values()))
        book.save(path)
    elif ending == "csv":
        cell = json.dumps(logged["req"]).replace('"', '""')
        path.write_text(f'\ufeffKey;When;req;Output;rating\r\nshort\r\n7;{logged["When"]};"{cell}";ok;4\r\n')
    else:
        path.write_text("\ufeff" + json.dumps([logged] if ending == "json" else logged))
    if zipped:
        content, path = gzip.compress(path.read_bytes()), path.with_name(f"{path.name}.gz")
        path.write_bytes(content)
    mapping = ["--column=id=key", "--column=timestamp=When", "--column=input=req.text"]
    [case], report = sample(path, *mapping, "--log-time-zone", "Asia/Tokyo")
    assert case == {
        "id": "7",
        "timestamp": "2026-03-02T00:00:00Z",
        "input": "a,\nb",
        "output": "ok",
        "feedback": 4,
        "weight": 1,
        "stratum": {"day_type": "weekday", "time_of_day": "night"},
        "masked": {},
    }
    assert [entry["places"] for entry in report["unusable"]] == ([[f"{path}:2"]] if ending == "csv" else [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp932"])
@pytest.mark.parametrize("layout", ["\n", "\r\n", "\r", "a list"])
def test_json_logs_as_people_save_them(project, sample, monkeypatch, encoding, layout):
    monkeypatch.setattr("evalfleet.pipeline.sampling.log_files._BLOCK_SIZE", 300)
    rows = [row(n, n, input=f"質問{n}", cost=0.5) for n in range(30)]
    project.write("clean.jsonl", rows)
    lines = [json.dumps(one, ensure_ascii=False).replace("0.5", "0.50") for one in rows]
    text = f"[{','.join(lines)}]" if layout == "a list" else layout.join(lines)
    (project.folder / "saved.jsonl").write_bytes(text.encode(encoding))
    assert sample("saved.jsonl", "--encoding", encoding, size=9) == sample("clean.jsonl", size=9)


@pytest.mark.parametrize(
    ("name", "header", "line"),
    [
        ("log.csv", b"timestamp,input,output\n", b"2026-03-02,%s,a\n"),
        ("log.jsonl", b"\n", b'{"timestamp": "2026-03-02", "input": "%s", "output": "a"}\n'),
    ],
)
def test_bad_bytes_cost_one_row(project, sample, name, header, line):
    (project.folder / name).write_bytes(header + line % b"caf\xe9" + line % b"tea")
    [case], report = sample(name)
    assert case["input"] == "tea"
    assert report["unusable"] == [
        {"reason": "not text in the given `encoding`", "count": 1, "places": [f"{name}:2"]}
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.jsonl"], "no log file"),
        (["cut.jsonl.gz"], "cut off"),
        (["bad.json"], "not a valid JSON list"),
        (["log.jsonl", "--since", "2030-01-01"], "widen the window"),
        (["log.jsonl", "--since", "2026-01-01", "--last", "7d"], "only one"),
        (["log.jsonl", "--last", "week"], "such as 7d"),
        (["log.jsonl", "--time-zone", "Tokyo"], "not a time zone"),
        (["log.jsonl", "--by", "plam"], "no request has"),
        (["log.jsonl", "--column", "id=key"], "no row has"),
        (["log.jsonl", "--column", "input=text"], "no input (1): log.jsonl:1"),
        (["log.jsonl", "--out", "log.jsonl"], "among the logs"),
    ],
)
def test_bad_input_writes_nothing(project, arguments, message):
    log = project.write("log.jsonl", [row(1)])
    project.write("bad.json", "[{ann@example.com}]")
    (project.folder / "cut.jsonl.gz").write_bytes(gzip.compress(log.read_bytes())[:-9])
    done = project.cli("sample", "--size", 5, "--out", "s.jsonl", "--patterns-only", *arguments)
    assert done.code == 2 and message in done.err and "ann@" not in done.err
    assert not (project.folder / "s.jsonl").exists()


def test_without_the_extra_it_refuses_unless_asked_for_patterns(project, sample, monkeypatch):
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    project.write("log.jsonl", [row(1)])
    done = project.cli("sample", "log.jsonl", "--size", 5, "--out", "s.jsonl")
    assert done.code == 2 and "[pii]" in done.err
    assert sample("log.jsonl")[1]["masking"] == "patterns only"


def test_ids_strata_and_reserved_fields_leak_nothing_and_the_sample_runs(project, sample):
    mails = ["ann@example.com", "bob@example.com"]
    rows = [row(1, id=mail, user=mail, weight=80, scorers={"x": {"type": "python"}}) for mail in mails]
    project.write("log.jsonl", rows)
    cases, _ = sample("log.jsonl", "--by", "user")
    assert "example.com" not in json.dumps(cases)
    assert {case["stratum"]["user"] for case in cases} == {"<EMAIL_1>", "<EMAIL_2>"}
    assert (cases[0]["weight"], cases[0]["logged_weight"]) == (1, 80)
    scorers = {"says": {"type": "contains", "value": "a1"}}
    project.suite(datasets={"week": "out/s.jsonl"}, targets={"live": {"recorded": "output"}}, scorers=scorers)
    assert project.run().json["targets"]["live"]["passed"] == 2


def test_a_japanese_log_in_shift_jis(project, sample):
    lines = [
        "日時,質問,回答,氏名",
        "2026/3/2 9:05,高橋美咲です。東京都港区芝公園4-2-8へ配送をお願いします。,"
        "高橋様、03-1234-5678へご連絡します。,高橋 美咲",
    ]
    (project.folder / "log.csv").write_bytes("\r\n".join(lines).encode("cp932"))
    mapping = ["--column=timestamp=日時", "--column=input=質問", "--column=output=回答"]
    [case], _ = sample("log.csv", "--encoding", "cp932", *mapping, masking=())
    assert case["input"] == "<NAME_1>です。<ADDRESS_1>へ配送をお願いします。"
    assert case["output"] == "<NAME_1>様、<PHONE_1>へご連絡します。"
    assert case["masked"] == {"input": ["address", "name"], "output": ["name", "phone"], "氏名": ["name"]}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(10**9, 4 * 10**9))
def test_every_spelling_of_a_moment_is_that_moment(seconds):
    moment = datetime.fromtimestamp(seconds, UTC)
    numbers = [seconds * 1000**power for power in range(4)]
    forms = ["%Y/%m/%d %H:%M:%S UTC", "%Y-%m-%d %H:%M:%S", "%a, %d %b %Y %H:%M:%S GMT"]
    texts = [
        *map(str, numbers),
        *map(moment.strftime, forms),
        moment.astimezone(ZoneInfo("Asia/Tokyo")).isoformat(),
    ]
    for values in (numbers, texts + numbers):
        assert read_times(values, ZoneInfo("UTC")) == pytest.approx(seconds, abs=1e-3, rel=0)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.integers(1, 300), min_size=1, max_size=12), st.integers(12, 900))
def test_shares_fill_the_size_and_fit_their_strata(sizes, size):
    counts = {(str(n),): count for n, count in enumerate(sizes)}
    shares = allocate(counts, size)
    assert sum(shares.values()) == min(size, sum(sizes))
    assert all(1 <= shares[name] <= count for name, count in counts.items())
