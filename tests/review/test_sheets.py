import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from judging import PAIRWISE, recorded, sections
from openpyxl import load_workbook

from evalfleet.pipeline.reports.spreadsheet import LONGEST_CELL, fitted, write_csv
from evalfleet.pipeline.review.items import Items
from evalfleet.pipeline.review.picking import Wanted, pick_items
from evalfleet.pipeline.review.rejections import rejections
from evalfleet.pipeline.store.labels import Given, Labels
from evalfleet.pipeline.store.store import Store

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "＝1", "#N/A", "a\x00\x1bb", "😀" * 20_000]


def stored():
    return Labels(Store().db).of_suite("test")


def test_the_sheet_is_blind_and_holds_the_sample_and_the_unsure(desk):
    cases = [desk.case(n, sure="low" if n % 10 == 0 else "high") for n in range(60)]
    desk.run(cases)
    sample, rows = desk.sheet("--size", 12, "--unsure", 0), desk.sheet("--size", 12)
    assert len(sample) == 12
    assert list(rows[0]) == ["item", "input", "reference", "output", "criteria", "label", "note", "reviewer"]
    assert "secretbot" not in str(rows)
    assert {row["criteria"] for row in rows} == {"• right: It is right."}
    assert [row for row in rows if row in sample] == sample
    assert {row["input"] for row in rows} == {row["input"] for row in sample} | {
        case["input"] for case in cases[::10]
    }


def test_no_cell_is_a_formula(desk, project):
    cases = [{"id": f"c{n}", "input": "q", "answer": text} for n, text in enumerate(FORMULAS)]
    desk.run(cases, judges={}, scorers={"short": {"type": "length", "max": 99}})
    outputs = {row["output"] for row in desk.sheet()}
    assert {"'" + text for text in FORMULAS[:7]} <= outputs
    assert project.cli("review", "--out", "s.xlsx").code == 0
    book = load_workbook("s.xlsx")
    assert {cell.data_type for row in book.active for cell in row if cell.value is not None} == {"s"}
    assert set(FORMULAS[:8]) <= {cell.value for cell in book.active["D"]}
    book.active["F2"], book.active["F3"], book.active["H2"] = True, 0, "Rater One"
    book.save("s.xlsx")
    assert project.cli("review", "--read", "s.xlsx", "--json").json["labels"] == {"rater one": 2}
    assert sorted(item.consensus() for item in stored().values()) == ["fail", "pass"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("=+-@\t\r\n \"',;a", max_size=6), min_size=1, max_size=4))
def test_csv_keeps_text_and_disarms_it(texts):
    stream = io.StringIO(newline="")
    write_csv(stream, ["h"] * len(texts), [texts])
    stream.seek(0)
    for text, cell in zip(texts, list(csv.reader(stream))[1], strict=True):
        assert cell in (text, "'" + text)
        assert not cell.lstrip().startswith(tuple("=+-@"))


def test_a_cut_is_marked():
    cut = fitted("😀" * 20_000)
    assert len(cut.encode("utf-16-le")) <= 2 * LONGEST_CELL
    assert "cut here" in cut


def test_files_as_people_save_them(desk, project):
    desk.run([desk.case(n) for n in range(4)])
    ids = [row["item"] for row in desk.sheet()]
    words = [" Pass", "ＮＧ", "TRUE", ""]
    first = [{"Label ": word, "ITEM": item.upper(), "x": "é"} for item, word in zip(ids, words, strict=True)]
    desk.save("first.csv", first[::-1], encoding="utf-8-sig", delimiter=";")
    desk.save("both.csv", [{"item": item, "label_b": "1,0", "Label (C)": "no"} for item in ids])
    read = project.cli("review", "--read", "first.csv", "both.csv", "--json").json
    assert (read["labels"], read["blank"]) == ({"b": 4, "c": 4, "first": 3}, 1)
    assert [stored()[item].consensus() for item in ids] == ["pass", "fail", "pass", None]
    assert [row["item"] for row in desk.sheet()] == ids[3:]  # a split needs another opinion
    assert desk.sheet("--by", "B") == []
    assert project.cli("review", "--forget", "c", "--json").json == {"forgotten": 4}
    assert stored()[ids[3]].consensus() == "pass"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"label": "maybe"}, "'maybe' is no label"),
        ({"item": "r123"}, "'r123' is on no sheet"),
        ({"label": "fail", "item": None}, "both pass and fail"),
    ],
)
def test_a_bad_row_stores_nothing(desk, project, change, message):
    desk.run([desk.case(n) for n in range(2)])
    first, second = (row | {"label": "pass"} for row in desk.sheet())
    second |= {name: value or first[name] for name, value in change.items()}
    done = project.cli("review", "--read", desk.save("a.csv", [first, second]))
    assert done.code == 2
    assert "a.csv:3" in done.err and message in done.err
    assert not stored()


def test_nobodys_work_is_overwritten(desk, project):
    desk.run([desk.case(0)])
    (row,) = desk.sheet()
    assert project.cli("review", "--out", "sheet.csv").code == 2
    assert project.cli("review", "--read", desk.save("a.csv", [row | {"label": "pass"}])).code == 0
    clash = project.cli("review", "--read", desk.save("a.csv", [row | {"label": "fail"}]))
    assert (clash.code, "--by" in clash.err) == (2, True)
    assert project.cli("review", "--read", "a.csv", "--by", "A", "--json").json["replaced"] == 1


def test_labels_follow_the_output_and_outlive_their_run(desk):
    cases = [desk.case(n) for n in range(5)]
    desk.run(cases)
    desk.label(desk.sheet())
    store = Store()
    store.delete(store.find())
    cases[1]["answer"] += " changed"
    cases[2]["input"] += " changed"
    reworded = {"quality": {"type": "rubric", "criteria": {"right": "It is correct."}}}
    desk.run(cases, targets={"renamed": {"recorded": "answer"}}, scorers=reworded)
    (scorer,) = desk.calibrate()["scorers"]
    assert (scorer["items"], scorer["under_other_criteria"]) == (3, 3)
    assert {row["input"] for row in desk.sheet()} == {"question 1", "question 2 changed"}


def test_one_label_at_a_time(desk):
    desk.run([desk.case(0)], repeats=3)
    store = Store()
    (pick,) = pick_items(store.results(store.find()), Wanted())  # the repeats share one output
    Labels(store.db).add(Given(pick.id, "a", "fail"))
    Labels(store.db).add(Given(pick.id, " Ａ.", "fail"))
    assert stored()[pick.id].labels == {"a": "fail"}
    Labels(store.db).add(Given(pick.id, "b", "fail"))
    assert stored()[pick.id].labels == {"a": "fail", "b": "fail"}


def test_each_kind_of_judge_gives_people_its_standard(desk):
    scorers = {
        "same": {"type": "correctness", "value": "{{ key }}"},
        "tone": {"type": "geval", "criterion": "It mentions {{ key }}.", "steps": ["Read it."]},
        "path": {"type": "tree", "root": {"ask": "Is it kind?", "then": 1, "else": 0}},
    }
    desk.run([desk.case(0, key="Oslo")], scorers=scorers)
    shown = "\n".join(row["reference"] + row["criteria"] for row in desk.sheet())
    for part in ("[reference]\nOslo", "It mentions Oslo.", "Is it kind?"):
        assert part in shown


def test_pairwise_verdicts_are_labelled_blind_and_calibrated(desk, simulator):
    simulator.script = lambda call: call.verdict(passes="good" in sections(call)["output_A"])
    answers = [("good", "poor"), ("poor", "good"), ("poor", "poor")] * 12
    cases = [{"input": f"q{n}", "old": old, "new": new} for n, (old, new) in enumerate(answers)]
    desk.run(cases, targets=recorded("old", "new"), scorers={"better": PAIRWISE})
    rows = desk.sheet("--scorer", "better")
    assert len(rows) == 24 and "It helps." in rows[0]["criteria"]
    assert sum("[output_A]" in row["output"] for row in desk.sheet("--all")) == 24
    won_by_old = [row for row in rows if int(row["input"][1:]) % 3 == 0]
    assert len({row["output"] for row in won_by_old}) == 2  # either target may be A

    desk.label(rows, by=lambda row: "pass" if "[output_A]\ngood" in row["output"] else "fail")
    found = desk.calibrate()
    final = found["scorers"][0]["judges"][-1]
    assert (final["scorer"], final["items"], final["kappa"], found["corrected"]) == ("better", 24, 1, [])
    assert not list(rejections(Items(Store().results(Store().find()))))
