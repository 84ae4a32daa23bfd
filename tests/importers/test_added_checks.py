import pytest

from evalfleet.schemas.run import RunSpec
from evalfleet.schemas.suite import Suite
from evalfleet.workers.permissions import Permissions
from evalfleet.workers.plan import Plan

YES, NO = {"type": "contains", "value": "yes"}, {"type": "contains", "value": "no"}
UNKNOWN = {"type": "todo", "reason": "unwritten"}


def group(least=None, **scorers):
    return {"type": "weighted", "min": least, "scorers": scorers}


def run(project, *rows):
    cases = [
        {"id": str(n), "answer": answer, "scorers": {"s": scorer}} for n, (answer, scorer) in enumerate(rows)
    ]
    project.suite(cases, targets={"logged": {"recorded": "answer"}}, scorers={})
    return project.run()


def test_verdicts(project):
    rows = [
        ("yes", group(0.75, a=YES | {"weight": 3}, b=NO), "pass", 0.75),
        ("yes", group(0.76, a=YES | {"weight": 3}, b=NO), "fail", 0.75),
        ("yes", group(a=YES, b=NO | {"weight": 0}), "pass", 1),
        ("yes", group(a=YES, b=NO) | {"negate": True}, "pass", 0.5),
        ("yes", group(0.5, a=YES, b=UNKNOWN), "error", None),
        ("yes", group(0.6, a=NO, b=UNKNOWN), "fail", 0.5),
        ("yes", UNKNOWN | {"negate": True}, "error", None),
        (" Yes, I can", {"type": "starts_with", "value": ["no", "yes"], "ignore_case": True}, "pass", 1),
        ("Oh yes", {"type": "starts_with", "value": "yes"}, "fail", 0),
        ('{"broken {"a": 1}', {"type": "contains_json"}, "pass", 1),
        ("{name}", {"type": "contains_json"}, "fail", 0),
        ('{"a":' * 5000, {"type": "contains_json"}, "error", None),
    ]
    run(project, *(row[:2] for row in rows))
    scores = [trial["scores"]["s"] for trial in project.trials()]
    assert [(score["status"], score["value"]) for score in scores] == [row[2:] for row in rows]


@pytest.mark.parametrize(
    ("member", "problem"),
    [
        ({"weight": 0}, "every weight is 0"),
        ({"weight": -1}, "a.weight"),
        ({"tags": ["x"]}, "a.tags"),
        ({"value": "{{ gone }}"}, "a.value"),
    ],
)
def test_a_mistake_in_a_group_is_bad_input(project, member, problem):
    result = run(project, ("yes", group(a=YES | member)))
    assert (result.code, problem in result.err) == (2, True), result.err


def test_a_latency_check_inside_another_scorer_has_its_calls_timed():
    quick = {"type": "latency", "max_s": 1}
    tree = {"type": "tree", "root": {"check": quick, "then": 1, "else": 0}}
    scorers = {"quick": group(a=quick), "tree": group(a=tree), "other": group(a=YES)}
    data = {
        "name": "n",
        "datasets": {"d": "d.jsonl"},
        "targets": {"t": {"recorded": "a"}},
        "scorers": scorers,
    }
    plan = Plan(RunSpec(suite=Suite.model_validate(data)), Permissions())
    assert [step.scorer.timed for step in plan.steps] == [True, True, False]
