"""Time and peak memory of sampling a large log, beside only parsing it.

    python benchmarks/sampling.py [--lines 5000000] [--size 1000]

The goal is under 300 MB and at most three times the parsing, here with orjson, the stricter of the two.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

MOST_MB, MOST_RATIO = 300, 3
PARSE = "import sys, {0}\nfor line in open(sys.argv[1], 'rb'):\n    {0}.loads(line)"
WORDS = {
    "given": "Maria Kenji Priya Tom Amara Lucas Ingrid Omar Chloe Mateo Hana Victor Nadia Sean Leila Ivan",
    "family": "Lopez Sato Nair Becker Okafor Silva Berg Haddad Martin Rossi Kim Novak Walsh Chen Dubois Khan",
    "item": "jacket lamp kettle monitor backpack blender sofa camera printer mattress helmet charger desk rug",
    "look": "blue small large wooden black cheap new second leather green folding spare white heavy",
    "fault": "broken scratched late missing wet damaged faulty stained bent noisy incomplete cracked",
    "day": "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
    "span": "two three four five six seven ten twelve",
    "remedy": "refund replacement repair voucher discount label receipt credit",
    "place": "office garage kitchen shop depot locker warehouse studio",
}
QUESTIONS = (
    "Where is the {look} {item} from order {n}? It should have reached my {place} {span} days ago.",
    "Hello, this is {given} {family}. My {look} {item} came {fault}, and I want a {remedy}.",
    "Please send the {remedy} for the {look} {item} to buyer{n}@example.com.",
    "Does the warranty cover a {look} {item} that was {fault} after {span} weeks in the {place}?",
    "Ordered a {look} {item} on {day} and it is {fault}. Can {given} collect a {remedy} at the {place}?",
)
ANSWERS = (
    "Your {look} {item} left our {place} on {day}. Delivery of a {look} {item} takes {span} days.",
    "Thanks, {given}. I have asked for a {remedy} for the {fault} {item}, which takes {span} days.",
    "Sorry that the {look} {item} was {fault}. A {remedy} for order {n} will reach you in {span} days.",
    "Bring the {fault} {item} to our {place} within {span} weeks. Staff there will offer a {remedy} for the {item}.",
)


def varied(templates: tuple[str, ...], chance: random.Random) -> list[str]:
    """So many that a sample's texts differ: a sentence that recurs is masked only once."""
    words = {slot: choices.split() for slot, choices in WORDS.items()}
    return [
        chance.choice(templates).format(n="{n}", **{slot: chance.choice(words[slot]) for slot in words})
        for _ in range(50_000)
    ]


def write_log(path: Path, lines: int) -> None:
    """A week of traffic in which one line in a hundred is delivered twice."""
    chance = random.Random(0)
    start = datetime(2026, 3, 2, tzinfo=UTC).timestamp()
    questions, answers, line = varied(QUESTIONS, chance), varied(ANSWERS, chance), ""
    with path.open("w") as file:
        for n in range(lines):
            if n % 100 != 99:
                moment = datetime.fromtimestamp(start + n * 7 * 86400 // lines, UTC)
                row = {
                    "id": f"req-{n}",
                    "timestamp": moment.isoformat(),
                    "input": chance.choice(questions).format(n=n),
                    "output": chance.choice(answers).format(n=n),
                    "channel": chance.choice(("web", "app", "email")),
                }
                line = json.dumps(row)
            print(line, file=file)


def measure(command: list) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak MB."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=5_000_000)
    parser.add_argument("--size", type=int, default=1000)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        log = Path(folder, "log.jsonl")
        write_log(log, options.lines)
        sample = [
            Path(sys.executable).with_name("evalfleet"),
            "sample",
            log,
            "--out",
            Path(folder, "out.jsonl"),
        ]
        sample += ["--size", str(options.size)]
        commands = {
            "parse, orjson": [sys.executable, "-c", PARSE.format("orjson"), log],
            "parse, json": [sys.executable, "-c", PARSE.format("json"), log],
            "sample, patterns only": [*sample, "--patterns-only"],
            "sample": sample,
        }
        results = {name: measure(command) for name, command in commands.items()}
    print(f"{'':24}{'wall s':>8}{'CPU s':>8}{'peak MB':>9}{'wall / orjson':>15}{'wall / json':>13}")
    for name, (wall, cpu, peak) in results.items():
        by_orjson, by_json = (wall / results[f"parse, {parser}"][0] for parser in ("orjson", "json"))
        print(f"{name:24}{wall:8.2f}{cpu:8.2f}{peak:9.0f}{by_orjson:15.2f}{by_json:13.2f}")
    wall, _, peak = results["sample"]
    return int(peak >= MOST_MB or wall > MOST_RATIO * results["parse, orjson"][0])


if __name__ == "__main__":
    sys.exit(main())
