"""Whole runs in one process: on recorded outputs, on calls to `referee`, and from the cache.

The plain run of each goes to 200,000 cases, and its variants to 20,000 or 2,000.
"""

import json
import random

from rig import JUDGED, MENTIONS, sum_case

CHECKS = {
    "mentions": {"type": "contains"},
    "total": {"type": "number", "value": "{{ total }}"},
    "brief": {"type": "length", "max": 200_000},
}
PHRASES = (
    "Your order has left our warehouse. ",
    "ご注文の商品は本日発送いたしました。",
    "We are sorry for the wait. ",
)
LOGGED = {"logged": {"recorded": "answer"}}
FROM_PYTHON = "import evalfleet; evalfleet.run({!r}, cache=False)"


def orders(count, phrases=20, tags=1):
    """A tenth of the totals are wrong."""
    chance = random.Random(0)
    for n in range(count):
        total = chance.randrange(10_000)
        prose = "".join(chance.choices(PHRASES, k=chance.randint(1, phrases)))
        yield {
            "id": f"c{n}",
            "input": f"Where is A-{n}?",
            "answer": f"{prose}Order A-{n} comes to {total:,}.",
            "expected": f"A-{n}",
            "total": total + (n % 10 == 0),
            "tags": [f"t{chance.randrange(20 * tags)}" for _ in range(tags)],
        }


def expect(bench, feature, share, calls=0):
    if bench.wants(feature):
        summary = json.loads(*bench.in_store("SELECT summary FROM runs ORDER BY key DESC"))
        counts = list(summary["targets"].values())[-1]
        assert (counts["passed"], summary["usage"]["calls"]) == (round(share * counts["total"]), calls), (
            feature
        )


def time_recorded(bench, feature, cases, **keys):
    if not bench.wants(feature):
        return None
    suite = bench.suite("recorded", cases, **{"targets": LOGGED, "scorers": CHECKS} | keys)
    bench.command(feature, "run", suite)
    expect(bench, feature, 0.9)
    return suite


def time_calls(bench, feature, vendor, *, padding=0, repeats=1):
    if not bench.wants(feature):
        return None
    cases = (sum_case(n, padding) for n in range(bench.size))
    models = {"targets": {"bot": {"model": f"{vendor}:target"}}, "judges": {"cheap": f"{vendor}:judge"}}
    suite = bench.suite("calls", cases, scorers=MENTIONS | JUDGED, repeats=repeats, **models)
    bench.command(feature, "run", suite)
    expect(bench, feature, 1, 2 * bench.size * repeats)
    return suite


def measure(bench):
    size = bench.size
    bench.configure(target={"latency_ms": 50}, judge={"latency_ms": 50})
    if suite := time_recorded(bench, feature := "Recorded outputs, three checks", orders(size)):
        bench.python(feature, FROM_PYTHON.format(suite))
        expect(bench, feature, 0.9)
    if suite := time_calls(bench, feature := "A model call and a judge call, OpenAI", "openai"):
        bench.command(cached := f"{feature}, from the cache", "run", suite)
        expect(bench, cached, 1)
        if size <= 20_000:
            bench.command(rescored := f"{feature}, `rescore`", "rescore")
            expect(bench, rescored, 1)
            bench.python(feature, FROM_PYTHON.format(suite))
            expect(bench, feature, 1, 2 * size)
    if size > 20_000:
        return
    time_recorded(bench, "Recorded outputs of 20 kB", orders(size, phrases=1000))
    time_recorded(bench, "Recorded outputs, 30 of 600 tags each", orders(size, tags=30))
    many = {f"{name}{n}": check for n in range(10) for name, check in CHECKS.items()}
    time_recorded(bench, "Recorded outputs, 30 checks", orders(size), scorers=many)
    time_calls(bench, "The two calls, Anthropic", "anthropic")
    if size <= 2000:
        time_calls(bench, "The two calls, Responses, 5 repeats", "openai-responses", repeats=5)
        time_calls(bench, "The two calls, prompts of 20 kB", "openai", padding=2000)
