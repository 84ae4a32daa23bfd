import random
from collections import Counter

import pytest

from evalfleet.pipeline.review.corrected import Slot, estimated_rate
from evalfleet.pipeline.review.gating import kappa_decision, review_evidence, sign_off_decision
from evalfleet.pipeline.store.store import Store
from evalfleet.schemas.review import Reviewed, ReviewEvidence


def lenient(desk, count=150):
    """The judge passes everything. A third are bad, and it doubts half of those."""
    return [desk.case(n, truth=n % 3 > 0, cheap=True, sure="high" if n % 6 else "low") for n in range(count)]


def test_only_drawn_labels_correct_the_rate(desk):
    desk.run(lenient(desk))
    desk.label(desk.sheet("--size", 0))
    assert desk.calibrate()["corrected"] == []
    sample = desk.sheet("--size", 40, "--unsure", 0, "--by", "b")
    desk.label(sample, "b")
    (found,) = desk.calibrate()["corrected"]
    assert (found["judged_rate"], found["labels"], found["gaps"]) == (1, 40, 0)
    assert found["rate"] == pytest.approx([desk.truth(row) for row in sample].count("pass") / 40)
    assert found["interval"][0] < 2 / 3 < found["interval"][1] < 1


def test_a_partly_filled_sheet(desk, project):
    desk.run(lenient(desk))
    rows = desk.sheet("--size", 60, "--unsure", 0)
    desk.label([row for row in rows if desk.truth(row) == "pass"], "picky")
    assert desk.calibrate()["corrected"][0]["rate"] is None
    project.cli("review", "--forget", "picky")
    desk.label(rows[:4] + rows[5:30])
    (gapped,) = desk.calibrate()["corrected"]
    desk.label(rows[4:5])
    (whole,) = desk.calibrate()["corrected"]
    assert (gapped["labels"], gapped["gaps"], whole["labels"], whole["gaps"]) == (29, 1, 30, 0)
    assert gapped["interval"][0] <= whole["interval"][0] < whole["interval"][1] <= gapped["interval"][1]


def test_labels_on_the_outputs_that_stayed_the_same_are_no_sample(desk):
    cases = lenient(desk)
    desk.run(cases)
    desk.label(desk.sheet("--size", 40, "--unsure", 0))
    first = desk.calibrate()["corrected"]
    desk.run(cases[::-1])
    assert desk.calibrate()["corrected"] == first
    desk.run([case | {"answer": case["answer"].replace("truth=fail", "truth=fail anew")} for case in cases])
    assert desk.calibrate()["corrected"][0]["rate"] is None
    missing = desk.sheet("--size", 40, "--unsure", 0)
    assert {desk.truth(row) for row in missing} == {"fail"}
    desk.label(missing)
    assert desk.calibrate()["corrected"] == first


@pytest.mark.parametrize("skipped", [0, 0.2, 0.5])
def test_coverage_when_people_skip_the_judges_mistakes(skipped):
    chance, covered, given = random.Random(1), 0, 0
    for _ in range(400):
        truths = [chance.random() < 0.7 for _ in range(400)]
        verdicts = [truth or chance.random() < 0.6 for truth in truths]
        slots = [
            Slot(n, judge)
            if judge != truth and chance.random() < skipped
            else Slot(n, judge, "pass" if truth else "fail", True)
            for n, (judge, truth) in enumerate(zip(verdicts[:80], truths, strict=False))
        ]
        if interval := estimated_rate("t", "s", None, Counter(verdicts), slots, repeated=False).interval:
            given += 1
            covered += interval[0] <= sum(truths) / 400 <= interval[1]
    assert given > 300
    assert covered / given >= 0.93


def test_only_labelled_outputs_are_read(desk):
    desk.run(lenient(desk))
    store, queries = Store(), []
    results = store.results(store.find())
    store.db.set_trace_callback(queries.append)
    assert review_evidence(results) is None
    (query,) = queries
    assert not [step for *_, step in store.db.execute(f"EXPLAIN QUERY PLAN {query}") if "SCAN" in step]
    desk.label(desk.sheet("--size", 12, "--unsure", 0))
    assert review_evidence(results).corrected[0].labels == 12
    assert sum("FROM trials" in query for query in queries) == 12


def test_sign_off(desk):
    desk.run([desk.case(n, tags=["vital"] if n < 3 else []) for n in range(6)])

    def status(target="secretbot"):
        return sign_off_decision(desk.evidence(), target, 3, dataset="golden", tag="vital")[0]

    assert status() == "undecided"
    rows = desk.sheet("--tag", "vital")
    desk.label([row for row in desk.sheet() if row != rows[0]])
    assert status() == "undecided"
    desk.label(rows[:1])
    assert (status(), status("other")) == ("passed", "undecided")
    desk.label(rows[:1], "b", lambda row: "fail")
    assert status() == "undecided"
    desk.label(rows[:1], "c", lambda row: "fail")
    assert status() == "failed"


@pytest.mark.parametrize(
    ("pairs", "status"),
    [
        ({}, "undecided"),
        ({"pass pass": 10, "fail fail": 9}, "undecided"),
        ({"pass pass": 30, "pass fail": 1}, "undecided"),
        ({"pass pass": 17, "fail fail": 17, "pass fail": 3, "fail pass": 3}, "passed"),
        ({"pass pass": 16, "fail fail": 17, "pass fail": 4, "fail pass": 3}, "failed"),
        ({"pass pass": 16, "fail fail": 17, "pass fail": 3, "fail pass": 3, "pass error": 1}, "undecided"),
        ({"pass pass": 20, "fail fail": 19, "pass error": 1}, "passed"),
    ],
)
def test_min_kappa(pairs, status):
    reviewed = [
        Reviewed("d", (), "t", {"q": pair.split()[1]}, {"q": f"{pair}{n}"}, {"q": pair.split()[0]}, ("q",))
        for pair, count in pairs.items()
        for n in range(count)
    ]
    evidence = ReviewEvidence(items=0, judges=[], corrected=[], reviewed=reviewed * 2) if pairs else None
    assert kappa_decision(evidence, "q", 0.7)[0] == status
    assert kappa_decision(evidence, "q", 0.7, dataset="other")[0] == "undecided"


@pytest.mark.parametrize(("rejected", "code"), [(None, 0), ("question 1", 1)])
def test_labels_settle_a_finished_runs_gates_with_no_call(desk, project, simulator, rejected, code):
    cases = [desk.case(n, truth=n < 40, tags=["vital"] if n < 5 else []) for n in range(80)]
    gates = [{"scorer": "quality", "min_kappa": 0.7}, {"tag": "vital", "signed_off": True}]
    assert [gate["status"] for gate in desk.run(cases, gates=gates)["gates"]] == ["undecided"] * 2
    calls = len(simulator.calls)
    desk.label(
        desk.sheet("--size", 25), by=lambda row: "fail" if row["input"] == rejected else desk.truth(row)
    )
    resumed = project.cli("resume", "--json")
    assert (resumed.code, len(simulator.calls)) == (code, calls)
    assert [gate["status"] for gate in resumed.json["gates"]] == ["passed", "failed" if code else "passed"]
    assert resumed.json["review"]["corrected"][0]["labels"] == 25
