"""How good the audited cascade and the regression gate are. Exits 1 if a goal is missed.

python benchmarks/verdicts.py [LLMBAR.jsonl]
"""

import json
import random
import re
import sys
import tempfile
from itertools import product
from pathlib import Path
from statistics import fmean

from click.testing import CliRunner

from evalfleet.pipeline.aggregator.gates import decide_gates
from evalfleet.pipeline.aggregator.tally import Tallies
from evalfleet.pipeline.cli import evalfleet
from evalfleet.pipeline.simulator import Answer, Simulator
from evalfleet.schemas.outcome import encode_outcome, encode_profile
from evalfleet.schemas.run import RunSpec
from evalfleet.schemas.table import tables
from evalfleet.schemas.trial import Output, Trial
from evalfleet.schemas.work import Profile

JUDGES = {"cheap": "openai:cheap", "strong": "openai:strong"}


def sections(call):
    return {
        name: text for name, _, text in re.findall(r"<(\w+)-(\w{8})>\n(.*?)\n</\1-\2>", call.question, re.S)
    }


def run(simulator, folder, cases, suite):
    """The summary and the trials of a run through the command line."""
    (folder / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    (folder / "suite.yaml").write_text(json.dumps({"datasets": {"all": "cases.jsonl"}, "gates": []} | suite))
    runner = CliRunner(env=simulator.environment | {"EVALFLEET_HOME": str(folder / "home")})
    summary = json.loads(runner.invoke(evalfleet, ["run", str(folder / "suite.yaml"), "--json"]).stdout)
    return summary, [
        json.loads(line) for line in runner.invoke(evalfleet, ["export"]).stdout.split("\n") if line
    ]


def llmbar_accuracy(simulator, folder, rows, renaming, judges=JUDGES):
    """With the recorded verdicts replayed. A tie counts half."""
    orders = {}
    for row in rows:
        orders[row["input"], row["output_1"], row["output_2"]] = row, 0
        orders[row["input"], row["output_2"], row["output_1"]] = row, 1

    def replay(call):
        seen = sections(call)
        row, swapped = orders[seen["input"], seen["output_A"], seen["output_B"]]
        return call.verdict(passes=row[call.model][swapped] == 1 + swapped)

    simulator.script = replay
    cases = [
        {
            "id": f"{renaming}-{row['id']}",
            "input": row["input"],
            "one": row["output_1"],
            "two": row["output_2"],
        }
        for row in rows
    ]
    suite = {
        "targets": {"one": {"recorded": "one"}, "two": {"recorded": "two"}},
        "judges": judges,
        "scorers": {"better": {"type": "pairwise", "criteria": {"follows": "It follows the instruction."}}},
    }
    trials = run(simulator, folder, cases, suite)[1]
    wins = [trial["scores"]["better"]["value"] for trial in trials if trial["target"] == "two"]
    return fmean(won if row["label"] == 2 else 1 - won for row, won in zip(rows, wins, strict=True))


def savings(simulator, folder, count):
    """Measured, and as the summary estimates it. The cheap judge is sound, unsure of 15%, and costs a fortieth."""

    def judge(call):
        number = int(sections(call)["output"])
        unsure = call.model == "cheap" and number % 20 < 3
        return Answer(json.dumps(call.verdict(number % 7 > 0, "low" if unsure else "high")), usage=(500, 50))

    simulator.script = judge
    cases = [{"id": f"c{n}", "input": "Count.", "answer": str(n)} for n in range(count)]
    prices = {"openai:cheap": 0.25, "openai:strong": 10}
    summaries = [
        run(
            simulator,
            folder,
            cases,
            {
                "targets": {"bot": {"recorded": "answer"}},
                "judges": judges,
                "models": {
                    name: {"price": {"input": prices[name], "output": prices[name]}}
                    for name in judges.values()
                },
                "scorers": {"good": {"type": "rubric", "criteria": ["It is right."]}},
            },
        )[0]
        for judges in (JUDGES, {"strong": JUDGES["strong"]})
    ]
    cascade, alone = (one["usage"]["cost_usd"] + one["usage"]["saved_usd"] for one in summaries)
    return 1 - cascade / alone, summaries[0]["audits"][0]["saved_share"]


def false_alarms(cases_per_segment, draws, rate=0.5, segments=20):
    """How often `no_regression` fails between two independent draws of one target."""
    suite = {
        "name": "s",
        "datasets": {"d": "d"},
        "targets": {"a": {}, "b": {}},
        "gates": [{"no_regression": True}],
    }
    spec, rng, failed = RunSpec.model_validate({"suite": suite}), random.Random(cases_per_segment), 0
    outcomes = [
        encode_outcome(
            [
                Trial(target=name, status=status, output=Output())
                for name, status in zip("ab", pair, strict=True)
            ]
        )
        for pair in product(("pass", "fail"), repeat=2)
    ]
    profiles = [encode_profile(Profile("d", (), (), (f"s{segment}",))) for segment in range(segments)]
    weights = [a * b for a in (rate, 1 - rate) for b in (rate, 1 - rate)]
    for _ in range(draws):
        cases = (
            (0, profile, None, outcome)
            for profile in profiles
            for outcome in rng.choices(outcomes, weights, k=cases_per_segment)
        )
        failed += decide_gates(spec, Tallies(spec, tables(cases)), None)[0].status == "failed"
    return failed / draws


def main():
    met = []
    with Simulator() as simulator, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for path in sys.argv[1:]:
            every = list(map(json.loads, Path(path).read_text().rstrip("\n").split("\n")))
            for part in ("natural", "adversarial"):
                rows = [row for row in every if (row["set"] == "natural") == (part == "natural")]
                strong = llmbar_accuracy(simulator, folder, rows, 0, {"strong": JUDGES["strong"]})
                found = [llmbar_accuracy(simulator, folder, rows, renaming) for renaming in range(20)]
                print(
                    f"LLMBar {part}: {fmean(found):.1%} (lowest {min(found):.1%}); strong alone {strong:.1%}",
                    flush=True,
                )
                met.append(fmean(found) >= strong - 0.03)
        measured, estimated = savings(simulator, folder, 2000)
        print(f"Saved on 2,000 cases: {measured:.1%}; the summary says {estimated:.1%}", flush=True)
        met.append(measured >= 0.75)
    for size in (20, 200, 2000):
        share = false_alarms(size, 2000)
        print(f"False alarms with 20 segments of {size} cases: {share:.1%}", flush=True)
        met.append(share <= 0.05)
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
