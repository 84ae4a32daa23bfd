"""Whole runs on recorded outputs, where no model's speed hides our own."""

import random

SCORERS = {
    "mentions": {"type": "contains"},
    "total": {"type": "number", "value": "{{ total }}"},
    "brief": {"type": "length", "max": 2000},
}
PHRASES = (
    "Your order has left our warehouse. ",
    "ご注文の商品は本日発送いたしました。",
    "We are sorry for the wait. ",
)


def cases(count):
    chance = random.Random(0)
    for n in range(count):
        total = chance.randrange(10_000)
        answer = (
            "".join(chance.choices(PHRASES, k=chance.randint(1, 20))) + f"Order A-{n} comes to {total:,}."
        )
        wanted = {"expected": f"A-{n}", "total": total + (chance.random() < 0.1)}
        yield {"id": f"c{n}", "input": f"Where is A-{n}?", "answer": answer, "tags": [f"t{n % 20}"], **wanted}


def measure(bench):
    suite = bench.suite(
        "recorded", cases(bench.size), targets={"logged": {"recorded": "answer"}}, scorers=SCORERS
    )
    bench.command("Recorded outputs, three checks", "run", suite)
