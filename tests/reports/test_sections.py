"""The parts of a report that only some runs have."""

import csv
import re
import subprocess

from reporting import answers, mixed_cases, run

from evalfleet.pipeline.reports.layout import table
from evalfleet.pipeline.store.labels import Given, Labels
from evalfleet.pipeline.store.store import Store

RUBRIC = {"type": "rubric", "criteria": {"right": "It is right."}}


def words(project, kind="html"):
    done = project.cli("report", "--format", kind)
    assert done.code == 0, done.err
    return " ".join(re.sub("<.*?>", " ", done.out.rpartition("</style>")[2]).split())


def test_judges_and_their_kappa(project, simulator):
    simulator.script = lambda call: call.verdict(passes="is no today" not in call.text)
    cases = [answers(n, new="no" if n % 2 else "yes") for n in range(6)]
    judges = {"cheap": "openai:cheap", "strong": "openai:strong"}
    run(project, cases, targets={"bot": {"recorded": "new"}}, judges=judges, scorers={"quality": RUBRIC})
    assert "Kappa is unknown" in words(project) and "strong judge decided them all" in words(project)
    project.cli("review", "--out", "sheet.csv")
    with (project.folder / "sheet.csv").open(encoding="utf-8-sig", newline="") as sheet:
        rows = list(csv.DictReader(sheet))
    Labels(Store().db).add(
        *(Given(row["item"], "a", "pass" if "yes" in row["output"] else "fail") for row in rows)
    )
    project.cli("resume")
    assert "6 of 6 1.00" in words(project)
    assert "kappa 1.00 on 6 labels" in words(project, "markdown")


def test_pairwise_and_a_baseline_run(project):
    scorers = {
        "mentions": {"type": "contains"},
        "better": {"type": "pairwise", "criteria": {"right": "It is right."}},
    }
    settings = {"judges": {"cheap": "openai:cheap"}, "scorers": scorers}
    first = run(project, mixed_cases(6), **settings)
    summary = run(project, mixed_cases(7), "--baseline", first["run_id"], **settings)
    text, contest = words(project), summary["pairwise"][0]
    assert "after against after (baseline run)" in text and "1 case added" in text
    for kind in ("html", "markdown"):
        assert "{wins} wins, {losses} losses, {ties} ties".format(**contest) in words(project, kind)


def test_a_run_in_which_every_score_errored(project):
    project.write("agent.py", "def check(output, case):\n    raise ValueError('broken check')\n")
    scorers = {"own": {"type": "python", "function": "agent.py:check"}}
    for _ in range(2):
        assert run(project, mixed_cases(4), scorers=scorers)["status"] == "incomplete"
    text = words(project)
    assert "Errors 8 of 8 trials" in text and "Nothing can be said." in text and "Errored 4" in text
    assert "broken check" in words(project, "markdown")


def test_a_sample_of_traffic(project):
    cases = [
        case | {"weight": 10, "stratum": {"day_type": "weekday"}, "masked": True} for case in mixed_cases(10)
    ]
    run(project, cases, targets={"bot": {"recorded": "new"}})
    for kind in ("html", "markdown"):
        assert "10 cases weighted to stand for 100 requests" in words(project, kind)


def test_every_report_says_what_was_run(project, simulator):
    project.suite([answers(0), answers(1)], targets={"bot": {"model": "openai:alias"}})
    git = ("git", "-C", project.folder, "-c", "user.name=test", "-c", "user.email=test@localhost")
    for arguments in (("init",), ("commit", "--allow-empty", "-m", "Start")):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True)[:12]
    (part,) = project.run("--limit", 1).json["usage"]["parts"]
    (model,) = part["answered_as"]
    for kind, named in (("html", "<bdi>{}</bdi>"), ("markdown", "| `{}` |"), ("junit", 'value="{}"')):
        out = project.cli("report", "--format", kind).out
        assert commit in out and named.format(model) in out and "at most 1 of the" in out, kind


def test_the_worst_cases_are_the_candidates(project):
    run(project, mixed_cases(5))
    worst = words(project).partition("Worst regressions")[2].partition("Results")[0]
    assert "c0 question 0 after : The answer is no today." in worst
    assert "c3" in worst and "c2" not in worst
    for text in (words(project, "markdown"), project.cli("resume").out):
        assert "golden/c0" in text and "golden/c2" not in text
    summary = run(project, mixed_cases(5), gates=[{"target": "before", "min_pass_rate": 1}])
    assert ("before", "c2") in [(one["target"], one["case_id"]) for one in summary["examples"]]


def test_the_terminal_says_that_a_run_was_narrowed(project):
    run(project, mixed_cases(5))
    assert "Limited to" not in project.cli("resume").out
    assert "Limited to tags billing." in project.cli("run", "suite.yaml", "--tag", "billing").out


def test_columns_line_up_after_japanese():
    assert list(table([("返品", 1), ("abc", 2)], "")) == ["返品  1", "abc   2"]
