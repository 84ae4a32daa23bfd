from collections import Counter

import pytest
from harness import shared_data

CASCADE = {"cheap": "openai:cheap", "strong": "openai:strong", "audit": False}


def test_pandalm_reference_values(project):
    done = project.cli("calibrate", "--labels", shared_data("pandalm.jsonl"), "--json")
    (found,) = done.json["scorers"]
    people, (judge,) = found["people"], found["judges"]
    assert [round(pair["kappa"], 6) for pair in people["pairs"]] == [0.852023, 0.878944, 0.861661]
    assert (round(people["fleiss"], 6), round(people["krippendorff"], 6)) == (0.864175, 0.864221)
    assert (judge["items"], judge["agreed"], judge["without_verdict"]) == (974, 697, 25)
    assert (round(judge["kappa"], 6), judge["reading"]) == (0.492865, "unfit")
    assert list(judge["confusion"]) == ["0", "1", "2"]
    assert len(found["disagreements"]) == 974 - 697


@pytest.mark.parametrize(
    ("wrong", "kappa", "reading"),
    [(3, 0.7, "fit to gate"), (4, 0.6, "send unsure verdicts to people"),
     (5, 0.5, "send unsure verdicts to people"), (6, 0.4, "unfit")],
)  # fmt: skip
def test_readings_from_a_plain_file(project, wrong, kappa, reading):
    rows = [f"{'yes' if good else 'No'};{good != (n < wrong)}" for good in (True, False) for n in range(20)]
    project.write("labels.csv", "\n".join(["Mine;Model", *rows]))
    options = ("calibrate", "--labels", "labels.csv", "--person", "mine", "--judge", "model")
    (judge,) = project.cli(*options, "--json").json["scorers"][0]["judges"]
    assert (judge["kappa"], judge["reading"]) == (pytest.approx(kappa), reading)
    assert reading in project.cli(*options).out
    assert project.cli("calibrate", "--labels", "labels.csv").code == 2


def test_a_row_for_each_reviewer(project):
    labels = {"a": "xxyyzz", "b": "xyyzzx"}
    rows = [
        {"id": n, "reviewer": who, "label": label} for who in labels for n, label in enumerate(labels[who])
    ]
    project.write("long.jsonl", rows)
    (found,) = project.cli("calibrate", "--labels", "long.jsonl", "--json").json["scorers"]
    assert (found["split"], found["people"]["rubric_unclear"]) == (3, True)
    assert found["people"]["pairs"][0]["kappa"] == pytest.approx(0.25)


def test_tiers_costs_and_sorted_disagreements(desk, project, simulator):
    def case(n):  # the cheap judge is wrong on 12 of 40, and doubts 8 of them
        sure = "low" if n < 4 else "medium" if n < 8 else "high"
        return desk.case(n, truth=n % 2 == 0, cheap=(n % 2 == 0) != (n < 12), sure=sure)

    desk.run([case(n) for n in range(40)], judges=CASCADE)
    desk.label(desk.sheet())
    calls = len(simulator.calls)
    (found,) = desk.calibrate("--disagreements", "why.csv")["scorers"]
    assert len(simulator.calls) == calls
    tiers = {judge["tier"]: (judge["items"], round(judge["kappa"], 9)) for judge in found["judges"]}
    assert tiers == {"cheap": (40, 0.4), "strong": (4, 1), "final": (40, 0.6)}
    assert found["judges"][0]["confusion"] == {
        "fail": {"fail": 14, "pass": 6},
        "pass": {"fail": 6, "pass": 14},
    }
    assert [row["missing"] for row in found["escalation"]] == [0, 0, 4, 36]
    assert found["escalation"][3]["kappa"] is None

    settings = desk.calibrate("--ask")["scorers"][0]["escalation"]
    assert [call.model for call in simulator.calls[calls:]] == ["strong"] * 36
    assert [row["kappa"] for row in settings] == pytest.approx([0.4, 0.6, 0.8, 1])
    costs = [row["cost_per_1000_usd"] for row in settings]
    assert [cost / costs[0] for cost in costs] == pytest.approx([1, 5, 9, 40], rel=0.02)
    assert desk.calibrate("--ask")["calls"] == 0

    rows = desk.rows(project.folder / "why.csv")
    assert {row["case_id"] for row in rows} == {f"c{n}" for n in range(4, 12)}
    rows[0]["cause"], rows[1]["cause"], rows[2]["cause"] = "Judge wrong", "rubric", "judge_wrong"
    assert project.cli("review", "--read", desk.save("why.csv", rows)).code == 0
    causes = desk.calibrate()["scorers"][0]["causes"]
    assert causes == {"judge wrong": 2, "label wrong": 0, "rubric unclear": 1, "unsorted": 5}
    assert "2 judge wrong" in project.cli("calibrate").out


def test_flips_call_only_judges_and_never_the_cache(desk, project, simulator):
    asked = Counter()

    def script(call):
        if call.model == "bot":
            return "an answer"
        asked[call.text] += 1
        return call.verdict(passes="question 3" not in call.text or asked[call.text] % 2 == 0)

    simulator.script = script
    desk.run([desk.case(n) for n in range(8)], targets={"bot": {"model": "openai:bot"}})
    before = project.trials()
    for _ in range(2):
        calls = len(simulator.calls)
        (flips,) = desk.calibrate("--flips", 3)["flips"]
        assert [call.model for call in simulator.calls[calls:]] == ["cheap"] * 24
        assert (flips["outputs"], flips["rate"], flips["case_ids"]) == (8, 1 / 8, ["c3"])
    assert project.trials() == before
    stopped = project.cli("calibrate", "--flips", 3, "--budget", 1e-9, "--concurrency", 1)
    assert (stopped.code, "budget" in stopped.out) == (3, True)


def test_labels_and_verdicts_in_different_words_are_refused(project):
    project.write("labels.csv", "label,judge\n1,A\n2,B\n")
    done = project.cli("calibrate", "--labels", "labels.csv")
    assert (done.code, "same words" in done.err) == (2, True)
