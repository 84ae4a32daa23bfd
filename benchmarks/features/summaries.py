"""Summaries, comparisons, review sheets and calibration.

At most 2,000 cases are scored, and then copied in the store up to the size. Reviews and three summaries go on to
200,000, and the first summary then to a million. The rest stop at 20,000.
"""

import csv
import json
import random
import sqlite3
from contextlib import closing

SCORED = 2000
WORDS = [f"{word}{n}番" for word in ("注文", "返品", "発送") for n in range(12)]
BOTH = {name: {"recorded": name} for name in ("old", "new")}
JUDGED = {
    "judges": {"cheap": "anthropic:cheap", "strong": "openai:strong"},
    "scorers": {
        "right": {"type": "rubric", "criteria": ["It is right."]},
        "better": {"type": "pairwise", "criteria": ["It helps."]},
    },
}
SUMMARY = """
from evalfleet.pipeline.aggregator.summary import summarize
from evalfleet.pipeline.store.store import Store
summary = summarize(Store().results(Store().find()))
assert summary.targets["new"].total >= {size} and not summary.targets["new"].errored and summary.{holds}
"""


def answer(chance):
    """The referee judges the sum."""
    words = " ".join(chance.sample(WORDS, chance.randint(18, 32)))
    return f"{words} The sum of 2 and 3 is {5 + (chance.random() < 0.2)}."


def cases(count, scorers, tags):
    """Each scorer looks for its own number of words, so that few cases have the same values."""
    chance = random.Random(0)
    for n in range(count):
        answers = {name: answer(chance) for name in BOTH}
        wanted = {f"w{k}": chance.sample(WORDS, chance.randint(5, 30)) for k in range(scorers)}
        labels = [f"t{tag}" for tag in chance.sample(range(tags), 1 + tags // 200)]
        yield {"id": f"c{n}", "input": f"質問{n}", "tags": labels, **answers, **wanted}


class Stored:
    """A finished run of two targets, in a home of its own."""

    def __init__(self, bench, home, *, graded=3, tags=20, scored=SCORED, **keys):
        self.bench, self.home, self.env = bench, home, {"EVALFLEET_HOME": home}
        self.size = min(bench.size, scored)
        scorers = {f"s{k}": {"type": "recall", "value": f"{{{{ w{k} }}}}", "min": 0.5} for k in range(graded)}
        keys = {"targets": BOTH, "scorers": scorers, "gates": [{"no_regression": True}]} | keys
        self.run_id = self.json("run", bench.suite(home, cases(self.size, graded, tags), **keys))["run_id"]
        self.grow(bench.size, text=bench.size <= 20_000 or not graded)

    def json(self, *arguments):
        return json.loads(self.bench.output(*arguments, "--json", env=self.env))

    def grow(self, size, *, text=True):
        """Summaries read no text, and a million copies of it would fill the disk."""
        name = "'c' || (position + :shift)"
        body, scored = ("body", "scores, output") if text else ("'{}'", "'{}', '{}'")
        columns = {
            "cases": f"dataset, {name}, line, json_set({body}, '$.id', {name})",
            "outcomes": "revision, state, profile, outcome, strong",
            "trials": f"target, repeat, status, {scored}",
        }
        with closing(sqlite3.connect(self.bench.folder / self.home / "runs.db")) as db, db:
            for table in columns:
                for shift in range(self.size, size, self.size):
                    db.execute(
                        f"INSERT INTO {table} SELECT run, position + :shift, {columns[table]} FROM {table}"
                        " WHERE run = 1 AND position < :count",
                        {"shift": shift, "count": min(self.size, size - shift)},
                    )
        self.size = size

    def summarise(self, feature, holds):
        self.bench.python(feature, SUMMARY.format(size=self.size, holds=holds), self.env)

    def time(self, feature, *arguments, exits=(0,)):
        """Returns whether it was wanted."""
        self.bench.command(feature, *arguments, exits=exits, env=self.env)
        return self.bench.wants(feature)


def measure(bench):
    summaries(bench)
    bench.configure(cheap={"accuracy": 0.98, "unsure": 0.1}, strong={"accuracy": 0.98})
    judged = Stored(bench, "judged", graded=0, scored=200, **JUDGED)
    judged.summarise("Summary: audited rubric and pairwise", "pairwise[0].ties and summary.audits")
    review(bench, judged)
    if bench.size <= 20_000:
        plain_file(bench)


def summaries(bench):
    graded = Stored(bench, "graded")
    graded.summarise("Summary: 2 targets, 3 graded scorers, 20 tags", "comparisons[0].scores")
    Stored(bench, "tags", tags=500).summarise("Summary: 3 tags a case, of 500", "slices[-1]")
    if bench.size <= 20_000:
        Stored(bench, "wide", graded=20, scored=500).summarise("Summary: 20 scorers", "comparisons[20]")
        Stored(bench, "repeats", repeats=5, scored=500).summarise("Summary: 5 repeats", "repeats")
        graded.time("Summary, by `resume`", "resume", exits=(0, 1, 3))
        pair = Stored(bench, "pair", graded=1)
        later = pair.json("rescore")["run_id"]
        pair.time("`compare` two runs of 2 targets", "compare", pair.run_id, later, exits=(0, 1, 3))
    elif bench.wants(million := "Summary: the first, with five times the cases"):
        graded.grow(5 * bench.size, text=False)
        graded.summarise(million, "comparisons[0].scores")


def review(bench, run):
    if not run.time("Review: a sheet of 1,000", "review", "--out", "sheet.csv", "--size", 1000):
        return
    with (bench.folder / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        items = [row["item"] for row in csv.DictReader(file)]
    assert len(items) >= min(1000, bench.size)
    chance = random.Random(0)
    rows = (f"{item},{chance.choice(['pass', 'fail'])}\n" for item in items)
    (bench.folder / "ana.csv").write_text("item,label\n" + "".join(rows))
    run.time("Review: read it back", "review", "--read", "ana.csv")
    run.time("Review: calibrate on it", "calibrate")
    assert sum(scorer["items"] for scorer in run.json("calibrate")["scorers"]) == len(items)


def plain_file(bench):
    chance = random.Random(0)
    rows = (",".join([f"i{n}", *chance.choices(["合格", "不合格"], (4, 1), k=5)]) for n in range(bench.size))
    (bench.folder / "labels.csv").write_text("id,human_1,human_2,human_3,cheap,strong\n" + "\n".join(rows))
    bench.command("Calibrate a plain file", "calibrate", "--labels", "labels.csv")
    found = json.loads(bench.output("calibrate", "--labels", "labels.csv", "--json"))
    assert found["scorers"][0]["items"] == bench.size
