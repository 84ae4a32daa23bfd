import csv
import io
import json
import re
import xml.etree.ElementTree as ET

import cmarkgfm
from hypothesis import given, settings
from hypothesis import strategies as st
from reporting import MARKUP, answers, mixed_cases, run, run_with_markup

from evalfleet.pipeline.reports.cases import diff
from evalfleet.pipeline.reports.markdown import _table, code, prose
from evalfleet.pipeline.store.store import Store

PIECES = st.lists(st.sampled_from([*MARKUP.split(" "), *" `|\\*_<>&~$\n", "yes", "返品"]), max_size=12).map(
    "".join
)


def as_on_github(markdown):
    return ET.fromstring(f"<div>{cmarkgfm.github_flavored_markdown_to_html(markdown)}</div>")


def outside_code(element):
    own = "" if element.tag == "code" else (element.text or "") + "".join(map(outside_code, element))
    return own + (element.tail or "")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(PIECES)
def test_no_text_escapes_its_markdown_cell(text):
    page = as_on_github("".join(_table(("a", "b", "c"), [(code(text), prose(text), "end")], 1)))
    assert [cell.text for cell in page.iter("td")][2:] == ["end"]
    assert {element.tag for element in page.iter()} <= {
        "div",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "code",
    }
    assert not re.search(r"[@#$`<]|:\w", outside_code(page))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(PIECES, PIECES, st.sampled_from([1, 300]))
def test_a_diff_keeps_both_texts_whole(before, after, times):
    texts = ["same. " * times + text for text in (before, after)]
    assert ["".join(piece for _, piece in side) for side in diff(*texts)] == texts


def test_text_stays_text_in_markdown_and_xml(project):
    run_with_markup(project)
    page = as_on_github(project.cli("report", "--format", "markdown").out)
    assert "Failed" in page.find("h2").text and "@someone" in "".join(page.itertext())
    assert not {element.tag for element in page.iter()} & {"a", "img", "h1", "script"}
    assert not re.search("@|#12|:tada|bold\\*", outside_code(page))
    root = ET.fromstring(project.cli("report", "--format", "junit").out)
    assert MARKUP.partition("\x1b")[0] in root.findall(".//failure")[-1].text


def test_markdown_fits_a_comment_and_keeps_the_failed_gate(project):
    tags = [f"{n}{'長' * 150}" for n in range(300)]
    cases = [answers(n, new="no" if n == 299 else "yes", tags=[tag]) for n, tag in enumerate(tags)]
    run(project, cases, gates=[{"tag": tag, "min_pass_rate": 1} for tag in tags])
    text = project.cli("report", "--format", "markdown").out
    assert len(text.encode()) < 65_536 and "more rows are left out" in text
    assert "❌ failed | `after` | `golden, tag 299" in text


def test_junit_tells_failed_from_undecided_and_counts_what_it_holds(project):
    run(project, mixed_cases(10), gates=[{"min_pass_rate": 0.9}, {"no_regression": True}])
    assert project.cli("report", "--out", "new/folder/r.xml").code == 0
    root = ET.parse(project.folder / "new/folder/r.xml").getroot()
    gates, trials = root
    assert [[part.tag for part in test] for test in gates.iter("testcase")] == [
        ["failure"],
        ["failure"],
        ["error"],
    ]
    assert [test.get("name") for test in trials.iter("testcase") if len(test)] == ["c0", "c1", "c3"]
    for group in (root, gates, trials):
        for count, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            assert int(group.get(count)) == len(list(group.iter(tag)))


def test_a_run_that_never_ended_is_not_reported_as_passed(project):
    assert run(project, [answers(0)])["status"] == "passed"
    store = Store()
    store.update(store.find(), phase="running", summary=None, verdict=None)
    for kind, sign in (("html", "<strong>Incomplete"), ("markdown", "Incomplete"), ("junit", "<error")):
        assert sign in project.cli("report", "--format", kind).out


def test_csv_runs_no_formula_and_reads_back(project):
    tags = ["a|b", "c,d", "e\nf"]
    own = {"short": {"type": "length", "max": 1}}
    run(project, [answers(0, id="007", input="返品\r\n?", tags=tags, scorers=own) | {"new": "=1+1"}])
    assert project.cli("export", "--out", "trials.csv").code == 0
    text = (project.folder / "trials.csv").read_bytes().decode()
    assert text.startswith("\ufeff")
    row = list(csv.DictReader(io.StringIO(text[1:], newline="")))[1]
    assert (row["case_id"], row["input"], row["output"]) == ("007", "返品\r\n?", "'=1+1")
    assert (json.loads(row["tags"]), row["mentions.status"], row["short.value"]) == (tags, "fail", "0.0")
    assert project.cli("export", "--format", "csv").out.startswith('"dataset"')
    for path in ("trials.csv/inside", "trials.xlsx"):
        assert project.cli("export", "--out", path).code == 2


def test_an_export_has_what_the_store_leaves_out(project):
    scorers = {"mentions": {"type": "contains"}, "tagged": {"type": "contains", "tags": ["a"]}}
    project.suite([answers(0), answers(1, tags=["a"])], scorers=scorers)
    project.run()
    store = Store()
    (trial,) = store.results(store.find()).job(0).known
    store.db.execute("UPDATE outcomes SET revision = 0 WHERE position = 1")
    first, unfinished = project.trials()
    assert trial.output.model_dump(exclude={"text", "transient"}).items() <= first.items()
    assert (first["tags"], first["scores"]["tagged"]["status"]) == ([], "skipped")
    assert first["scores"]["mentions"].keys() == {"status", "value", "reason", "tier"}
    assert (unfinished["status"], unfinished["output"], unfinished["scores"]) == ("error", None, {})


def test_no_format_prints_what_a_terminal_obeys(project):
    text = "\x1b]0;title\x07\x9b2J\x00©"
    run(project, [answers(0, id=text, input=text, tags=[text]) | {"new": text}])
    for command in (
        "export",
        "export --format csv",
        "report",
        "report --format markdown",
        "report --format junit",
    ):
        out = project.cli(*command.split()).out
        assert "2J" in out and "©" in out and not set(out) & set("\x1b\x07\x9b\x00"), command
    assert project.trials()[1]["output"] == text


def test_a_large_report_stays_small_and_says_what_it_left_out(project):
    cases = [answers(n, old="no", new="no") for n in range(700)] + [answers(700, new="no " * 500_000)]
    run(project, cases)
    text = project.cli("report").out
    assert len(text) < 2_000_000 and text.count('class="case"') == 500
    assert re.search(r'id="case-(\d+)"', text)[1] == "700"
    assert "holds 500 of 701 cases" in text and "Left out: 201 failed." in text
    assert "more characters are left out" in text
