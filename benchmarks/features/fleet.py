"""Runs on two workers, batch runs, and a schedule. The simulator answers, by repeating the question.

Only short recorded outputs go to 200,000. Long ones, and OpenAI's calls and batches, stop at 20,000; the rest
at 2,000.
"""

import json
import random

from rig import JUDGED, MENTIONS, provider_environment, wait_until
from servers import free_port

PHRASES = (
    "ご注文の商品は本日発送いたしました。",
    "お待たせして申し訳ございません。",
    "返品は30日以内に承ります。",
)
SHORT, LONG = 3, 200  # phrases; the second comes to 10 kB


def cases(name, count, phrases):
    """Each suite has questions of its own, so that none meets another's cache."""
    chance = random.Random(0)
    for n in range(count):
        text = "".join(chance.choices(PHRASES, k=phrases)) + f"{name}-{n}。"
        yield {"id": f"c{n}", "input": text, "expected": f"{name}-{n}。", "tags": [f"t{n % 20}"]}


def time_run(bench, feature, door, *options, phrases=SHORT, target, repeats=1, calls=0, **keys):
    if not bench.wants(feature):
        return
    name = f"s{len(list(bench.folder.glob('*.yaml')))}"
    rows = cases(name, bench.size, phrases)
    suite = bench.suite(name, rows, targets={"bot": target}, repeats=repeats, **keys)
    if door == "Python":
        bench.python(feature, f"import evalfleet; evalfleet.run({suite!r}, redis_url={bench.redis.url!r})")
    else:
        bench.command(feature, "run", suite, *options, door=door)
    summary = json.loads(*bench.in_store("SELECT summary FROM runs ORDER BY key DESC"))
    trials = bench.size * repeats
    assert summary["targets"]["bot"]["passed"] == trials, feature
    assert summary["usage"]["calls"] >= calls * trials, feature


def measure(bench):
    port = free_port()
    bench.environment |= provider_environment(f"http://127.0.0.1:{port}")
    wait_until(bench.start("simulate", "--port", port).output.read_text)
    bench.add_workers(2)
    fleet, batch = ("fleet", "--redis", bench.redis.url), ("command", "--batch")
    recorded, openai, anthropic = {"recorded": "input"}, {"model": "openai:bot"}, {"model": "anthropic:bot"}

    time_run(bench, "Recorded outputs", *fleet, target=recorded)
    if bench.size > 20_000:
        return
    time_run(bench, "Recorded outputs of 10 kB", *fleet, target=recorded, phrases=LONG)
    time_run(bench, "OpenAI calls", *fleet, target=openai, calls=1)
    time_run(bench, "Batches, OpenAI", *batch, target=openai, calls=1)
    if bench.size > 2000:
        return
    time_run(bench, "Recorded outputs, on a fleet", "Python", target=recorded)
    time_run(bench, "Batches, Anthropic", *batch, target=anthropic, calls=1)
    time_run(
        bench,
        "Anthropic calls of 10 kB, 3 repeats",
        *fleet,
        target=anthropic,
        phrases=LONG,
        repeats=3,
        calls=1,
    )
    judged = {"scorers": MENTIONS | JUDGED, "judges": {"cheap": "anthropic:judge"}, "calls": 2}
    time_run(bench, "Calls and a judge", *fleet, target=openai, **judged)
    time_run(bench, "Batches of 10 kB, and a judge", *batch, target=openai, phrases=LONG, **judged)
    if bench.wants(feature := "A schedule's second night, with recheck and trend"):
        time_schedule(bench, feature)


def time_schedule(bench, feature):
    suite = bench.suite("nightly", cases("nightly", bench.size, SHORT))
    bench.output("run", suite)
    (bench.folder / "schedules.yaml").write_text(
        json.dumps({"nightly": {"suite": suite, "cron": "@monthly"}})
    )
    bench.output("scheduler", "schedules.yaml", "--once")
    bench.in_store("UPDATE schedules SET next_due = 0")
    bench.command(feature, "scheduler", "schedules.yaml", "--once")
    report = json.loads(*bench.in_store("SELECT report FROM slots"))
    assert report["rechecks"] and [trend["status"] for trend in report["trends"]] == ["steady"]
