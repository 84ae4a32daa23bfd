"""Each kind of target, and the Python API. Every trial must pass.

A Python function through `run()` goes to 200,000, HTTP and recorded traces to 20,000, and the rest to 2,000. A name
says where a row has fewer cases than the size.
"""

import json
import subprocess
import sys

from servers import free_port

from evalfleet.workers.kinds import target_kinds

APP = """
from evalfleet import tool

def reply(input): return input
async def reply_later(input): return input
def chat(messages): return messages[0]["content"]

@tool
def find(item: int) -> dict: return {"item": item, "name": "緑茶"}

def agent(input, case):
    for item in range(case["steps"]):
        find(item)
    return input
"""
SERVERS = """
import json, sys
from aiohttp import web
from evalfleet.pipeline.simulator import Answer, Simulator

def model(call):  # calls its tool twice, if it has one, and then says what it was first asked
    messages = call.body["messages"]
    if call.body.get("tools") and len(messages) < 5:
        return Answer(tool_calls=[{"name": "find", "arguments": {"item": len(messages)}}])
    return json.dumps(messages[0], ensure_ascii=False)

async def echo(request): return web.json_response({"data": {"text": (await request.json())["input"]}})

app = web.Application()
app.router.add_post("/", echo)
with Simulator() as simulator:
    simulator.script = model
    ready = lambda _: print(json.dumps(simulator.environment), flush=True)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), print=ready)
"""
RUN = """
import evalfleet
cases = ({"input": f"注文 A-{n} はどこですか。", "expected": f"A-{n}"} for n in range(%d))
result = evalfleet.run({"datasets": {"d": cases}, "targets": {"app": lambda input: input}, "scorers": ["contains"]})
evalfleet.assert_passed(result)
assert sum(1 for _ in result.trials()) == %d
"""
SCORE = """
import evalfleet
for n in range(%d):
    evalfleet.assert_passed(evalfleet.score(f"合計は{n}円です。", ["contains", "number"], expected=n))
"""
FIND = {"find": {"function": "app.py:find"}}
USED_TOOLS = {
    "mentions": {"type": "contains"},
    "used": {"type": "tool_calls", "value": ["find"], "allow_extra": True},
}


def cases(count, *, steps=3, padding=0):
    for n in range(count):
        question = f"注文 A-{n} はどこですか。" + " お願いします。Please hurry." * padding
        found = {"type": "tool_use", "id": "t", "name": "find", "input": {"item": n}}
        trace = [
            {"role": "assistant", "content": [found]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t", "content": "緑茶"}]},
        ]
        answer = [*trace * steps, {"role": "assistant", "content": f"A-{n}"}]
        yield {"id": f"c{n}", "input": question, "expected": f"A-{n}", "steps": steps, "trace": answer}


def rows(url):
    """The name, the target, the largest size, the size's divisor, and how the cases differ."""
    agent = {"python": "app.py:agent", "recordings": "tools.jsonl"}
    http = {"http": url, "pick": {"output": "data.text"}}
    talk = {"turns": ["はい。", "Thanks.", "Bye."]}
    return [
        ("Python function", {"python": "app.py:reply"}, 2000, 1, {}),
        ("Async function", {"python": "app.py:reply_later"}, 2000, 1, {}),
        ("Function, four turns", {"python": "app.py:chat", "conversation": talk}, 2000, 1, {}),
        ("Agent, three replayed calls", agent, 2000, 1, {}),
        ("Agent, 300 replayed calls, a hundredth of the cases", agent, 2000, 100, {"steps": 300}),
        ("HTTP", http, 20_000, 1, {}),
        ("HTTP, 100 KB, a hundredth of the cases", http, 2000, 100, {"padding": 3000}),
        ("Command", {"command": "cat"}, 2000, 1, {}),
        ("OpenAI model, two tool calls", {"model": "openai:bot", "tools": FIND}, 2000, 1, {}),
        ("Anthropic model, four turns", {"model": "anthropic:bot", "conversation": talk}, 2000, 1, {}),
        ("Recorded, 300 calls, a hundredth of the cases", {"recorded": "trace"}, 20_000, 100, {"steps": 300}),
    ]


def measure(bench):
    port = free_port()
    table = rows(f"http://127.0.0.1:{port}/")
    assert all(any(kind in row[1] for row in table) for kind in target_kinds()), "a kind of target has no row"
    (bench.folder / "app.py").write_text(APP)
    servers = bench.spawn([sys.executable, "-c", SERVERS, port], stdout=subprocess.PIPE)
    environment = json.loads(servers.stdout.readline())
    for feature, target, most, divisor, shape in table:
        if divisor <= bench.size <= most and bench.wants(feature):
            unused = set() if "recorded" in target else {"trace"}
            made = ({k: c[k] for k in c.keys() - unused} for c in cases(bench.size // divisor, **shape))
            keys = {"scorers": USED_TOOLS} if target.keys() & {"recordings", "tools", "recorded"} else {}
            suite = bench.suite(
                "targets", made, targets={"app": target}, gates=[{"min_pass_rate": 1}], **keys
            )
            if "recordings" in target:
                (bench.folder / "tools.jsonl").unlink(missing_ok=True)
                bench.command(feature.replace("replayed", "recorded"), "record", suite)
            bench.command(feature, "run", suite, "--no-cache", env=environment)
    bench.python("run(), a function and cases as objects", RUN % (bench.size, bench.size))
    if bench.size <= 2000:
        bench.python("score(), a tenth of the cases", SCORE % (bench.size // 10))
