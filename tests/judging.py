"""Suites with stand-in judges that read their prompts."""

import runpy

from harness import ROOT

BENCHMARK = runpy.run_path(str(ROOT / "benchmarks/verdicts.py"))
sections = BENCHMARK["sections"]
BOTH = BENCHMARK["JUDGES"]
ONE = {"cheap": "openai:cheap"}
RUBRIC = {"type": "rubric", "criteria": {"right": "It is right."}}
PAIRWISE = {"type": "pairwise", "criteria": {"helpful": "It helps."}}


def recorded(*names):
    return {name: {"recorded": name} for name in names}


def answered(count, **targets):
    """Cases whose fields hold each target's answer to the case's number."""
    return [
        {"id": f"c{n}", "input": str(n)} | {name: answer(n) for name, answer in targets.items()}
        for n in range(count)
    ]


def judged_suite(project, cases, judges=ONE, scorer=RUBRIC, targets=("bot",), **keys):
    project.suite(cases, targets=recorded(*targets), judges=judges, **{"scorers": {"good": scorer}} | keys)


def number(call):
    return int(sections(call)["input"])


def calls_to(simulator, model):
    return [call for call in simulator.calls if call.model == model]


def scores(project, name="good", target="bot"):
    return [trial["scores"][name] for trial in project.trials() if trial["target"] == target]
