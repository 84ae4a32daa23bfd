"""Suites for batch runs, and what the simulator saw of them."""

from harness import numbered_cases
from judging import RUBRIC

PRICE = {"price": {"input": 1000, "output": 5000}}


def plain_suite(project, vendor, count=6, **keys):
    model = f"{vendor}:bot"
    project.suite(numbered_cases(count), targets={"bot": {"model": model}}, models={model: PRICE}, **keys)


def judged_suite(project, target, judge, count=6, **keys):
    judges = {"cheap": f"{judge}:cheap", "strong": f"{judge}:strong"}
    defaults = {
        "targets": {"bot": {"model": f"{target}:bot"}},
        "judges": judges,
        "scorers": {"mentions": {"type": "contains"}, "good": RUBRIC},
        "models": dict.fromkeys([f"{target}:bot", *judges.values()], PRICE),
    }
    project.suite(numbered_cases(count), **defaults | keys)


def live(simulator):
    return [call for call in simulator.calls if not call.batched]


def total(simulator, count):
    return sum(tally[count] for tally in simulator.ledger.values())


def sizes(simulator):
    return [len(batch.requests) for batch in simulator.batches]


def verdicts(project):
    kept = ("status", "value", "reason", "tier")
    return [
        (
            [trial[name] for name in ("case_id", "target", "repeat", "status", "output")],
            {name: [score.get(part) for part in kept] for name, score in trial["scores"].items()},
        )
        for trial in project.trials()
    ]
