import json

import pytest

from evalfleet.schemas.case import Case
from evalfleet.schemas.trial import Output
from evalfleet.workers.turns import at_turn

SCRIPTED = {"turns": "{{ turns }}"}


def talk(project, target, **case):
    project.suite([{"id": "a", "expected": "e", **case}], targets={"a": target})
    finished = project.run("--no-cache")
    assert finished.code != 2, finished.err
    return project.trials()[0]


def said(trial):
    return [message["content"] for message in trial["messages"]]


@pytest.mark.parametrize("api", ["openai", "openai-responses", "anthropic"])
def test_scripted_turns_build_on_each_other(project, simulator, api):
    simulator.script = lambda call: call.question.upper()
    target = {"model": f"{api}:bot", "system": "Be kind.", "conversation": SCRIPTED}
    trial = talk(project, target, input="a", turns='["b", "{{ c }}"]')
    assert said(trial) == ["a", "A", "b", "B", "{{ c }}", "{{ C }}"]
    assert simulator.calls[-1].text.split("\n")[-5:] == said(trial)[:5]
    assert (trial["output"], "Be kind." in simulator.calls[-1].text) == ("{{ C }}", True)


def test_a_simulated_user_stops_at_the_goal_or_the_limit(project, simulator):
    def script(call):
        if call.model == "bot":
            assert "refund" not in call.text
            return "More?"
        assert "refund" in call.text and "Secret rules" not in call.text
        turns = len(json.loads(call.question)) // 2
        return {"message": f"m{turns}", "done": turns == 3}

    simulator.script = script
    for limit, turns in ((10, 3), (2, 2)):
        conversation = {"user": "anthropic:user", "max_turns": limit}
        target = {"model": "openai:bot", "system": "Secret rules", "conversation": conversation}
        assert said(talk(project, target, goal="Get a refund."))[::2] == ["m0", "m1", "m2"][:turns]


def test_a_simulated_user_who_cannot_be_read_is_an_error(project, simulator):
    simulator.script = lambda call: "Sure!"
    trial = talk(
        project, {"model": "openai:bot", "conversation": {"user": "openai:user"}}, input="a", goal="b"
    )
    assert trial["status"] == "error" and "simulated user" in trial["error"]


@pytest.mark.parametrize(
    "source",
    [
        "def reply(input): return input + [{'role': 'assistant', 'content': f'{len(input) // 2}'}]",
        "seen = {}\ndef reply(message, session):\n seen[session] = seen.get(session, -1) + 1\n return seen[session]",
    ],
)
def test_applications_with_and_without_state(project, source):
    project.write("agent.py", source)
    target = {"python": "agent.py:reply", "conversation": SCRIPTED}
    for _ in range(2):
        assert said(talk(project, target, turns=["yes", "yes", "no"])) == ["yes", "0", "yes", "1", "no", "2"]


def test_a_turn_has_its_own_input_answer_and_context(project):
    project.write("agent.py", "def reply(message): return {'output': message * 2, 'context': [message]}")
    history = [
        {"role": role, "content": text} for role, text in (("user", "x"), ("assistant", "y"), ("user", "a"))
    ]
    trial = talk(project, {"python": "agent.py:reply", "conversation": SCRIPTED}, input=history, turns=["b"])
    parting = {"role": "user", "content": "Bye."}
    case, whole = (
        Case(id="a", input=history),
        Output(messages=[*trial["messages"], parting], context=trial["context"]),
    )
    (first_case, first), (last_case, last) = at_turn(case, whole, 1), at_turn(case, whole, -1)
    assert (first_case.input, first.text, first.context) == (history, "aa", ["a"])
    assert (len(last_case.fields["input"]), last.text, last.context, whole.context) == (
        5,
        "bb",
        ["b"],
        ["a", "b"],
    )
    assert [at_turn(case, whole, n) for n in (0, 3, -3)] == [None] * 3
