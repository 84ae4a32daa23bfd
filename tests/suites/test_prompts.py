"""What reaches the model."""

import pytest


def sent(project, simulator, case, **target):
    project.suite(
        [case],
        targets={"bot": {"model": "openai:bot", **target}},
        scorers={"any": {"type": "length", "min": 1}},
    )
    result = project.run("--no-cache")
    assert result.code == 0, result.err
    return [(turn["role"], turn["content"]) for turn in simulator.calls[-1].body["messages"]]


@pytest.mark.parametrize("prompt", ["{{ input }}", "{% if input %}{{ input }}{% endif %}"])
def test_case_text_that_looks_like_a_template_or_a_file_is_sent_unchanged(project, simulator, prompt):
    text = "file://suite.yaml {{ id }} {% if %} {# x #} {file: suite.yaml} ${HOME} <b>&\r\n"
    assert sent(project, simulator, {"input": text}, prompt=prompt) == [("user", text)]


def test_an_object_is_sent_as_readable_json(project, simulator):
    assert sent(project, simulator, {"input": {"質問": True}}) == [("user", '{"質問":true}')]


def test_prompt_files_saved_on_windows(project, simulator):
    project.write("prompts/system.md", "\ufeffBe {{ tone }}.\r\nAlways.\r\n")
    project.write("prompts/user.md", "Q: {{ input }}\n\n")
    files = {"system": {"file": "prompts/system.md"}, "prompt": {"file": "prompts/user.md"}}
    messages = sent(project, simulator, {"input": "why?", "tone": "kind"}, **files)
    assert messages == [("system", "Be kind.\nAlways."), ("user", "Q: why?")]


def test_a_case_that_holds_chat_messages(project, simulator):
    chat = [("user", "{{ a }}"), ("assistant", "b"), ("user", "c")]
    case = {"input": [{"role": role, "content": content} for role, content in chat]}
    assert sent(project, simulator, case, system="S") == [("system", "S"), *chat]


def test_messages_inline_and_from_files(project, simulator):
    project.write("ask.md", "Q: {{ input }}")
    project.write("chat.yaml", "- {role: assistant, content: 1.10}\n- {role: user, content: {file: ask.md}}")
    inline = [{"role": "assistant", "content": "1.10"}, {"role": "user", "content": {"file": "ask.md"}}]
    for messages in (inline, {"file": "chat.yaml"}):
        assert sent(project, simulator, {"input": "x"}, messages=messages) == [
            ("assistant", "1.10"),
            ("user", "Q: x"),
        ]


def test_decimals_are_numbers_in_settings_and_text_in_values(project, simulator):
    simulator.script = lambda call: call.question
    project.write(
        "suite.yaml",
        """
datasets: {golden: cases.yaml}
targets:
  bot: {model: "openai:bot", params: {temperature: 0.70, metadata: {value: 0.50}}}
scorers:
  schema: {type: contains, value: 1.10}
""",
    )
    project.write(
        "cases.yaml",
        """
- input: '{"price": 1.10}'
  expected: {price: 1.10}
  scorers:
    same: {type: equals}
    near: {type: number, value: 1.00, tolerance: 0.10}
    dear: {type: json, schema: {properties: {price: {minimum: 1.10, enum: [1.10]}}}}
- {input: version 1.15}
""",
    )
    project.run()
    assert [trial["status"] for trial in project.trials()] == ["pass", "fail"]
    assert (simulator.calls[0].body["temperature"], simulator.calls[0].body["metadata"]) == (
        0.7,
        {"value": 0.5},
    )
