"""Every kind of scorer on recorded outputs, a family to a row. Each must pass every case.

An async Python scorer goes to 200,000, as three checks do in engine.py. Text, JSON and tool checks go to 20,000,
and the rest to 2,000. A long row has a hundredth as many cases, each with an answer of 100 KB, 200 chunks and a
trace of 300 calls. Long rows stop at 2,000, but for the text checks.
"""

import json
import random

from rig import EVALFLEET, provider_environment, wait_until
from servers import free_port

from evalfleet.workers.kinds import scorer_kinds

CODE = """
def plain(output, case): return case["expected"] in output
async def awaited(output, case): return case["expected"] in output
def promptfoo(output, context): return context["vars"]["expected"] in output
"""
PHRASES = (
    "Your parcel left our warehouse on 3 May. ",
    "ご注文の商品は５月３日に発送しました。",
    "We are sorry for the wait. ",
)
CRITERIA = {"right": "It names {{ expected }}.", "kind": "It is polite.", "short": "It is brief."}
ITEMS = {"type": "array", "items": {"type": "object", "required": ["note"]}}
TEXT = {
    "equals": {"value": "Sorry", "negate": True},
    "contains": {"ignore_case": True},
    "starts_with": {"value": "Hello"},
    "recall": {"value": ["Hello", "{{ expected }}"], "ignore_width": True},
    "regex": {"pattern": "{{ expected }} comes to"},
    "number": {"value": "{{ total }}"},
    "length": {"min": 5, "unit": "words"},
}
JSON = {
    "json": {"schema": {"type": "object", "properties": {"items": ITEMS}}},
    "contains_json": {},
    "json_field": {"path": "order.id"},
    "required_fields": {"fields": ["order.id", "items[0].note"]},
}
TOOLS = {
    "tool_calls": {"order": "in_order", "arguments": "subset", "normalize": ["case"]},
    "forbidden_tools": {"value": ["drop_*", "delete"]},
    "tool_order": {"first": "find", "then": "refund", "same": ["item"]},
    "tool_limits": {"max_steps": 300, "max_identical": 1, "per_tool": {"refund": 150}},
    "id_recall": {},
    "id_precision": {},
}
SAFETY = {"no_invention": {}, "no_leaks": {"look_in": ["replies", "tool_calls"]}}
PYTHON = {
    "python": {"function": "checks.py:plain"},
    "promptfoo_python": {"function": "checks.py:promptfoo"},
}
GROUPS = {
    "weighted": {"scorers": {"a": {"type": "contains"}, "b": {"type": "length", "min": 5, "weight": 2}}},
    "tree": {"root": {"check": {"type": "contains"}, "then": 1, "else": 0}},
    "cost": {"max_usd": 1},
    "latency": {"max_s": 1, "advisory": True},  # these two can only err here
    "todo": {"reason": "write it", "advisory": True},
}
JUDGED = {
    "rubric": {"criteria": CRITERIA},
    "geval": {"criterion": "It helps.", "steps": ["Read it.", "Weigh it."]},
    "correctness": {},
    "tree": {"root": {"ask": "Is it polite?", "then": 1, "else": 0}},
}
RAG = {kind: {} for kind in ("faithfulness", "context_recall", "context_precision", "answer_relevancy")}
RAG["similarity"] = {"model": "openai:embedder", "value": "{{ text }}"}
AGENT = {kind: {} for kind in ("task_completion", "plan_quality", "plan_adherence", "step_efficiency")}
AGENT |= {"argument_correctness": {}, "tool_choice": {"tools": ["find", "refund"]}}
PAIRWISE = {"pairwise": {"criteria": CRITERIA, "advisory": True}, "contains": {}}

OPENAI = {"cheap": "openai:judge"}
FAMILIES = {  # the scorers, the fields that hold the outputs, the judges, and the most cases
    "Seven text checks": (TEXT, ["text"], {}, 20_000),
    "Four JSON checks": (JSON, ["data"], {}, 20_000),
    "Six tool and id checks": (TOOLS, ["trace"], {}, 20_000),
    "Invention and leaks": (SAFETY, ["trace"], {}, 2000),
    "Two Python scorers": (PYTHON, ["text"], {}, 2000),
    "An async Python scorer": ({"python": {"function": "checks.py:awaited"}}, ["text"], {}, 200_000),
    "Groups and measures": (GROUPS, ["trace"], {}, 2000),
    "Four judged scorers, Anthropic": (JUDGED, ["text"], {"cheap": "anthropic:judge"}, 2000),
    "Five RAG metrics": (RAG, ["trace"], OPENAI, 2000),
    "Six agent metrics": (AGENT, ["trace"], OPENAI, 2000),
    "Pairwise, panel of two": (PAIRWISE, ["text", "data"], {"cheap": ["openai:a", "openai:b"]}, 2000),
}


def case(n, *, long):
    chance = random.Random(n)
    order, total = f"A-{n}", chance.randrange(10_000)
    notes = chance.choices(PHRASES, k=2500 if long else chance.randint(1, 20))
    text = f"Hello. {''.join(notes)}Order {order} comes to {total:,}."
    calls = [
        {"name": ("find", "refund")[step % 2], "arguments": {"order": order, "item": step // 2}}
        for step in range(300 if long else 4)
    ]
    results = [call | {"result": {"total": total, "sent": "2027-05-03"}} for call in calls]
    chunks = [{"id": f"faq-{k}", "text": f"{PHRASES[k % 3]} ({k})"} for k in range(200 if long else 3)]
    return {
        "id": f"c{n}",
        "input": f"Where is {order}?",
        "expected": order,
        "total": total,
        "expected_tools": calls,
        "expected_context_ids": [chunk["id"] for chunk in chunks],
        "text": text,
        "data": json.dumps(
            {"order": {"id": order}, "items": [{"note": note} for note in notes]}, ensure_ascii=False
        ),
        "trace": {"output": text, "tool_calls": results, "context": chunks, "usage": {"cost_usd": 0.01}},
    }


def typed(family):
    return {name: {"type": name} | settings for name, settings in family.items()}


def suite(bench, family, count, *, long):
    scorers, outputs, judges, _ = FAMILIES[family]
    if long:  # embedding models refuse such a text
        scorers = {name: own for name, own in scorers.items() if name != "similarity"}
    unused = {"data", "trace"} - set(outputs) | (set() if "tool_calls" in scorers else {"expected_tools"})
    cases = ({k: v for k, v in case(n, long=long).items() if k not in unused} for n in range(count))
    return bench.suite(
        "scorers",
        cases,
        targets={name: {"recorded": name} for name in outputs},
        scorers=typed(scorers),
        judges=judges,
        gates=[
            {"scorer": name, "min_pass_rate": 1} for name, own in scorers.items() if "advisory" not in own
        ],
    )


def measure(bench):
    timed = {own["type"] for scorers, *_ in FAMILIES.values() for own in typed(scorers).values()}
    assert timed == scorer_kinds().keys(), f"give these a family: {scorer_kinds().keys() - timed}"
    (bench.folder / "checks.py").write_text(CODE)
    port, log = free_port(), bench.folder / "simulator.log"
    output = bench.enter_context(log.open("w"))
    bench.spawn([EVALFLEET, "simulate", "--port", port], stdout=output, stderr=output)
    wait_until(lambda: "OPENAI_BASE_URL" in log.read_text())
    environment = provider_environment(f"http://127.0.0.1:{port}")
    for family, (scorers, *_, most) in FAMILIES.items():
        rows = [(family, bench.size, False)] if bench.size <= most else []
        if 100 <= bench.size <= (most if scorers is TEXT else 2000):
            rows.append((f"{family}, long", bench.size // 100, True))
        for feature, count, long in rows:
            if bench.wants(feature):
                path = suite(bench, family, count, long=long)
                bench.command(feature, "run", path, "--no-cache", env=environment)
