"""Whole commands on recorded outputs with three checks, where no model's speed hides our own.

recorded.py [CASES...]
"""

import os
import random
import subprocess
import sys
import time

from rig import EVALFLEET, Processes, show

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
COMMANDS = (("run", "recorded.yaml"), ("export",), ("report", "--out", "report.html"))


def cases(count):
    chance = random.Random(0)
    for n in range(count):
        total = chance.randrange(10_000)
        answer = (
            "".join(chance.choices(PHRASES, k=chance.randint(1, 20))) + f"Order A-{n} comes to {total:,}."
        )
        wanted = {"expected": f"A-{n}", "total": total + (chance.random() < 0.1)}
        yield {"id": f"c{n}", "input": f"Where is A-{n}?", "answer": answer, "tags": [f"t{n % 20}"], **wanted}


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or (20, 2000, 200_000)):
        with Processes() as place:
            place.suite("recorded", cases(count), targets={"logged": {"recorded": "answer"}}, scorers=SCORERS)
            for command in COMMANDS:
                began = time.monotonic()
                _, status, usage = os.wait4(
                    place.spawn([EVALFLEET, *command], stdout=subprocess.DEVNULL).pid, 0
                )
                took_s = time.monotonic() - began
                assert status == 0
                show(
                    command=command[0],
                    cases=count,
                    took_s=took_s,
                    per_second=round(count / took_s),
                    peak_mb=usage.ru_maxrss // 1024,
                )
