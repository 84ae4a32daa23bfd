"""What the manual takes for granted: a project with the files that its snippets name."""

import csv
import shutil
from datetime import UTC, datetime, timedelta

from harness import ROOT

from evalfleet.workers.privacy import english_model

TRACE = [
    {"role": "user", "content": "How long?"},
    {
        "role": "assistant",
        "tool_calls": [{"id": "1", "type": "function", "function": {"name": "search", "arguments": "{}"}}],
    },
    {"role": "tool", "tool_call_id": "1", "content": "30 days"},
    {"role": "assistant", "content": "30"},
]
FIELDS = {
    "expected": "30",
    "answer": "30",
    "trace": TRACE,
    "tags": ["critical"],
    "context": ["Returns: 30 days."],
    "expected_tools": ["search"],
    "language": "en",
    "plan": "free",
    "shop": "north",
    "goal": "Get a refund.",
    "intent": "refund",
    "order_id": "B-1042",
}
CASES = [{"id": f"c{n}", "input": f"Do I have 30 days for refund {n}?", **FIELDS} for n in (1, 2)]
FILES = {
    "golden.jsonl": CASES,
    "tickets.csv": "Customer message,expected,context\nIs it 30 days?,30,Returns: 30 days.\n",
    "prompts/system.md": "Answer in one sentence.",
    "chat.py": "input()\nprint('30')",
    "tools.py": "def stock(item: str):\n    return 3\n\ndef order(item: str):\n    raise SystemExit",
    "apps.py": (
        "def answer(input):\n"
        "    calls = [{'name': 'refund', 'arguments': {'id': 'B-1042'}, 'result': 'Done.'}]\n"
        "    return {'output': '30', 'tool_calls': calls, 'context': [{'id': 'returns', 'text': '30'}]}\n"
    ),
    "trip.py": (
        "from travel import search\n\ndef plan(input):\n    assert search('skis') == []\n    search('skis')\n"
    ),
}
APP = {"app": {"python": "apps.py:answer"}}

# The rest of the suite, for a page's JSON block.
SUITES = {
    "checks": {"targets": APP, "scorers": {"route": {"type": "tool_calls"}}},
    "replay": {
        "datasets": {"golden": "first.jsonl"},
        "targets": {"bot": {"python": "trip.py:plan", "recordings": "tools.jsonl"}},
    },
}


def base_suite(page):
    """The keys that a YAML block leaves out."""
    suite = {
        "datasets": {"golden": "golden.jsonl"},
        "targets": {
            "current": {"model": "openai:gpt-6.1-terra"},
            "candidate": {"model": "anthropic:claude-sonnet-5-6"},
        },
        "judges": {"cheap": "anthropic:claude-haiku-5-5", "strong": "anthropic:claude-opus-5-6"},
        "scorers": {
            "mentions": {"type": "contains"},
            "quality": {"type": "rubric", "criteria": {"right": "It is right."}},
        },
    }
    if page == "verdicts":
        suite["datasets"]["production"] = "golden.jsonl"
        suite["aspects"] = {"grounded": ["faithful"]}
        suite["scorers"] |= {
            "valid_json": {"type": "json"},
            "has_fields": {"type": "required_fields", "fields": ["title"]},
            "faithful": {"type": "faithfulness"},
        }
    if page == "checks":
        suite["targets"] = {"logged": {"recorded": "trace"}}
    return suite


def furnish(project, simulator, page):
    for name, content in (FILES | {"first.jsonl": CASES[:1]}).items():
        project.write(name, content)
    shutil.copytree(ROOT / "examples", project.folder / "examples")
    if page not in ("README", "promptfoo"):  # these write their own
        project.write("suite.yaml", base_suite(page))
    if page == "promptfoo":
        simulator.script = lambda _: "Paris, or La Paz."
    if page == "reports":
        project.run()
    if page == "production":
        english_model.in_vocabulary("the")  # installs the model, as for tests/privacy, so no snippet has to
        yesterday = (datetime.now(UTC) - timedelta(days=1)).isoformat()
        request = {"timestamp": yesterday, "input": "Where is my order?", "output": "I cannot help."}
        project.write("logs/app.jsonl", [request | {"topic": "orders"}])
        project.write("adversarial.jsonl", CASES)
        project.write("nightly.yaml", base_suite(page) | {"datasets": {"adversarial": "adversarial.jsonl"}})


def write_sheet(project, name, rows):
    with (project.folder / name).open("w", encoding="utf-8", newline="") as sheet:
        writer = csv.DictWriter(sheet, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def reject_all(project):
    with (project.folder / "sheet.csv").open(encoding="utf-8-sig", newline="") as sheet:
        rows = [row | {"label": "fail"} for row in csv.DictReader(sheet)]
    write_sheet(project, "sheet.csv", rows)


def fill_two_copies(project):
    from openpyxl import load_workbook

    book = load_workbook(project.folder / "sheet.xlsx")
    header, *rows = book.active.rows
    names = [cell.value for cell in header]
    for row in rows:
        row[names.index("label")].value = "pass"
    book.save(project.folder / "first.xlsx")
    write_sheet(
        project, "second.csv", [dict(zip(names, (c.value for c in row), strict=True)) for row in rows]
    )


def break_the_agent(project):
    project.write("agent.py", (project.folder / "agent.py").read_text().replace('"packed"', '"lost"'))


# What the reader has done by the time of the line that holds this.
BEFORE = {
    'says "lost" for "packed"': break_the_agent,
    "evalfleet review --out sheet.xlsx": lambda project: project.run(),
    "evalfleet review --read first.xlsx": fill_two_copies,
    "evalfleet review --read sheet.csv": reject_all,
}
