import json
from itertools import count

import pytest

_ids = count()


def _trace(*steps, answer="Done."):
    """A step is the agent's words, a call `(name, arguments, result)`, or a list of calls made at once."""
    messages = []
    for step in steps:
        if isinstance(step, str):
            messages.append({"role": "assistant", "content": step})
            continue
        calls, results = [], []
        for call in step if isinstance(step, list) else [step]:
            name, arguments, result = (*call, *({}, "ok")[len(call) - 1 :])
            call_id, function = f"call_{next(_ids)}", {"name": name, "arguments": json.dumps(arguments)}
            calls.append({"id": call_id, "type": "function", "function": function})
            results.append({"role": "tool", "tool_call_id": call_id, "content": str(result)})
            if isinstance(result, Exception):
                results[-1]["is_error"] = True
        messages += [{"role": "assistant", "content": None, "tool_calls": calls}, *results]
    return [*messages, {"role": "assistant", "content": answer}]


@pytest.fixture
def trace():
    return _trace


@pytest.fixture
def run_on(project):
    def run(scorers, *cases, **keys):
        rows = [{"id": f"c{n:03}", "input": "Please help.", **case} for n, case in enumerate(cases)]
        keys = {"targets": {"logged": {"recorded": "out"}}, "judges": {"cheap": "openai:judge"}} | keys
        project.suite(rows, scorers=scorers, **keys)
        return project.run()

    return run


@pytest.fixture
def score(project, run_on):
    """One scorer's score of one recorded output."""

    def scored(settings, out, **fields):
        finished = run_on({"it": settings}, {"out": out, **fields})
        assert finished.code != 2, finished.err
        return project.trials()[0]["scores"]["it"]

    return scored
