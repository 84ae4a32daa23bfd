"""Bad input ends with exit 2 before any call, and says where it is and what to do."""

import pytest
from harness import numbered_cases

LINES = {
    1: "datasets:",
    2: "  golden: cases.jsonl",
    3: "targets:",
    4: "  bot:",
    5: "    model: openai:bot",
    6: "    prompt: '{{ input }}'",
    7: "scorers:",
    8: "  s: {type: contains}",
    9: "repeats: 1",
}
KEY = "sk-proj-" + "Ab3x" * 10


def refusal(project, simulator, changes, cases=None):
    project.write("cases.jsonl", numbered_cases(2) if cases is None else cases)
    project.write("suite.yaml", "\n".join((LINES | changes).values()))
    result = project.run()
    assert (result.code, result.out, simulator.calls) == (2, "", [])
    assert project.cli("runs", "--json").json == []
    return result.err


@pytest.mark.parametrize(
    ("line", "text", "field", "fix"),
    [
        (1, "dataset:", "dataset", "did you mean 'datasets'?"),
        (2, "  golden: {path: cases.jsonl, colums: {}}", "datasets.golden.colums", "'columns'"),
        (2, "  golden: [cases.jsonl]", "datasets.golden", "a mapping"),
        (5, "    model: opnai:bot", "targets.bot.model", "API:MODEL"),
        (5, "    model: gpt-6.1-terra", "targets.bot.model", "API:MODEL"),
        (6, "    promt: hi", "targets.bot.promt", "did you mean 'prompt'?"),
        (6, "    prompt: '{{ input }'", "targets.bot.prompt", "template is broken"),
        (6, "    prompt: '{{ input | shout }}'", "targets.bot.prompt", "shout"),
        (6, "    prompt: 'Answer {input}'", "targets.bot.prompt", "write {input} as {{ input }}"),
        (6, "    prompt: cases.jsonl", "targets.bot.prompt", "{file: cases.jsonl}"),
        (6, "    system: file://a.md", "targets.bot.system", "{file: a.md}"),
        (6, "    prompt: {file: gone.md}", "targets.bot.prompt", "gone.md: cannot be read"),
        (6, "    messages: [{role: human, content: hi}]", "targets.bot.messages.0.role", "'user'"),
        (
            6,
            "    messages: [{role: user, content: {file: x}}]",
            "targets.bot.messages.0.content",
            "check the path",
        ),
        (6, "    params: {stream: true}", "targets.bot.params.stream", "remove it"),
        (8, "  s: {type: contain}", "scorers.s.type", "did you mean 'contains'?"),
        (8, "  s: {value: a}", "scorers.s.type", "required"),
        (8, "  s: contains", "scorers.s", "a mapping"),
        (8, "  s: {type: contains, ignorecase: true}", "scorers.s.ignorecase", "'ignore_case'"),
        (8, "  s: {type: contains, value: ''}", "scorers.s.value", "fill it in"),
        (8, "  s: {type: contains, value: }", "scorers.s.value", "fill it in"),
        (8, "  s: {type: contains, tags: a}", "scorers.s.tags", "in brackets"),
        (8, "  s: {type: contains, tags: [2024]}", "scorers.s.tags.0", "in quotes"),
        (8, "  s: {type: contains, datasets: [goldn]}", "scorers.s.datasets", "'golden'"),
        (8, "  s: {type: contains, requires: [t]}", "scorers.s.requires", "no scorer 't'"),
        (8, "  s: {type: contains, requires: [s]}", "scorers.s.requires", "remove one"),
        (8, "  s: {type: regex, pattern: '('}", "scorers.s.pattern", "backslash"),
        (8, "  s: {type: number, value: many}", "scorers.s.value", "1234.5"),
        (8, "  s: {type: number, pattern: '('}", "scorers.s.pattern", "backslash"),
        (8, "  s: {type: json_field}", "scorers.s.path", "add it"),
        (9, "repeats: twice", "repeats", "integer"),
        (9, "judges: {cheep: 'openai:j'}", "judges.cheep", "'cheap'"),
        (9, "models: {'openai:bott': {rpm: 5}}", "models.openai:bott", "did you mean 'openai:bot'?"),
        (9, "models: {'openai:bot': {rmp: 5}}", "models.openai:bot.rmp", "'rpm'"),
        (9, "models: {'openai:bot': {price: {input: 1}}}", "models.openai:bot.price.output", "add it"),
        (9, "gates: [{min_pass_rate: 95}]", "gates.0.min_pass_rate", "0.95"),
        (9, "gates: [{min_pass_rate: 95%}]", "gates.0.min_pass_rate", "0.95"),
        (9, "gates: {min_pass_rate: 1}", "gates", "in brackets"),
        (9, "gates: [{dataset: golden}]", "gates.0", "min_pass_rate"),
        (9, "gates: [{target: bt, min_pass_rate: 1}]", "gates.0.target", "'bot'"),
        (9, "gates: [{scorer: t, min_pass_rate: 1}]", "gates.0.scorer", "choose from: s"),
        (9, "gates: [{tag: t, min_pass_rate: 1}]", "gates.0", "matches no case"),
    ],
)
def test_a_mistake_in_the_suite(project, simulator, line, text, field, fix):
    error = refusal(project, simulator, {line: text})
    assert f"suite.yaml:{line}: {field}: " in error and fix in error


@pytest.mark.parametrize(
    ("line", "text", "fix"),
    [
        (6, "    prompt: {{ input }}", "quote"),
        (6, "\tprompt: a", "spaces"),
        (9, "scorers: {}", "already on line 7"),
    ],
)
def test_bad_yaml(project, simulator, line, text, fix):
    error = refusal(project, simulator, {line: text})
    assert f"suite.yaml:{line}: " in error and fix in error


def test_a_misspelled_file(project, simulator):
    error = refusal(project, simulator, {2: "  golden: case.jsonl"})
    assert "case.jsonl: cannot be read" in error and "did you mean 'cases.jsonl'?" in error


def test_an_empty_suite_and_a_missing_one(project, simulator):
    assert "evalfleet init" in refusal(project, simulator, dict.fromkeys(LINES, ""))
    missing = project.cli("run", "gone.yaml")
    assert missing.code == 2 and "gone.yaml: cannot be read" in missing.err


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"\n", "is empty"),
        ("é".encode("cp1252"), "UTF-8"),
        ("a".encode("utf-16-le"), "UTF-8"),
        (b"a\n{% if %}", "line 2"),
    ],
)
def test_a_bad_prompt_file(project, simulator, content, problem):
    (project.folder / "p.md").write_bytes(content)
    assert problem in refusal(project, simulator, {6: "    system: {file: p.md}"})


@pytest.mark.parametrize(
    ("last", "problem"),
    [
        ('{"id": "a", "input": "q", "expected": "e"}', "id: 'a' is also the id on line 1"),
        ('{"input": "q", "expected": ""}', "scorers.s.value: is empty"),
        ('{"input": "q", "expectd": "e"}', "did you mean 'expectd'?"),
        ('{"input": " ", "expected": "e"}', "targets.bot: the prompt is empty"),
        ('{"input": "q", "scorers": {"s": {"type": "equal"}}}', "scorers.s.type"),
        ('{"input": "q", "scorers": ["equals"]}', "write it as"),
        ('{"input": "q",', "JSON"),
    ],
)
def test_a_mistake_in_the_last_case(project, simulator, last, problem):
    error = refusal(project, simulator, {}, '{"id": "a", "input": "q", "expected": "e"}\n\n' + last)
    assert "cases.jsonl:3: " in error and problem in error


@pytest.mark.parametrize(
    ("line", "text"),
    [
        (5, "    model: KEY"),
        (6, "    api_key: KEY"),
        (6, "    params: {api_key: KEY}"),
        (6, "    params: {extra_headers: {Authorization: Bearer KEY}}"),
        (9, "judges: {cheap: {model: 'openai:j', params: {apiKey: KEY}}}"),
        (9, "judges: {cheap: ['openai:j', {model: 'openai:k', params: {api_key: KEY}}]}"),
        (9, "models: {'openai:bot': {api_key: KEY}}"),
        (9, "models: {'openai:bot': {api_key:KEY}}"),
        (9, "models: {'openai:bot': {api_key_env: KEY}}"),
        (9, "models: {'openai:bot': {base_url: 'http://me:KEY@127.0.0.1:1'}}"),
    ],
)
def test_a_pasted_key_is_neither_shown_nor_stored(project, simulator, line, text):
    error = refusal(project, simulator, {line: text.replace("KEY", KEY)})
    assert f"suite.yaml:{line}: " in error and "Ab3x" not in error
    stored = (path for path in (project.folder / ".evalfleet").rglob("*") if path.is_file())
    assert not any(b"Ab3x" in path.read_bytes() for path in stored)
