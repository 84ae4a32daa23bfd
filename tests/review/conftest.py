import csv
import re

import pytest

from evalfleet.pipeline.review.gating import review_evidence
from evalfleet.pipeline.store.store import Store

RUBRIC = {"quality": {"type": "rubric", "criteria": {"right": "It is right."}}}
PRICES = {
    "openai:cheap": {"price": {"input": 1, "output": 1}},
    "openai:strong": {"price": {"input": 40, "output": 40}},
}


class Desk:
    """Each recorded output says what the judges will make of it, and what is true."""

    def __init__(self, project, simulator):
        self.project = project
        simulator.script = self.judge

    @staticmethod
    def judge(call):
        said = dict(re.findall(r"(cheap|strong|sure)=(\w+)", call.text))
        confidence = said["sure"] if call.model == "cheap" else "high"
        return call.verdict(passes=said[call.model] == "pass", confidence=confidence)

    @staticmethod
    def case(n, truth=True, cheap=None, strong=None, sure="high", **fields):
        words = [
            "pass" if (truth if value is None else value) else "fail" for value in (truth, cheap, strong)
        ]
        answer = "truth={} cheap={} strong={} sure={}".format(*words, sure)
        return {"id": f"c{n}", "input": f"question {n}", "answer": answer} | fields

    def run(self, cases, **keys):
        defaults = {
            "targets": {"secretbot": {"recorded": "answer"}},
            "judges": {"cheap": "openai:cheap"},
            "scorers": RUBRIC,
            "gates": [],
        }
        keys = defaults | keys
        models = {name: price for name, price in PRICES.items() if name in keys["judges"].values()}
        self.project.suite(cases, models=models, **keys)
        return self.project.run().json

    def sheet(self, *options):
        path = self.project.folder / "sheet.csv"
        path.unlink(missing_ok=True)
        done = self.project.cli("review", "--out", path, *options)
        assert done.code == 0, done.err
        return self.rows(path) if path.exists() else []

    @staticmethod
    def rows(path):
        with path.open(encoding="utf-8-sig", newline="") as stream:
            return list(csv.DictReader(stream))

    @staticmethod
    def truth(row):
        return re.search(r"truth=(\w+)", row["output"])[1]

    def save(self, name, rows, encoding="utf-8", **dialect):
        with (self.project.folder / name).open("w", encoding=encoding, newline="") as stream:
            writer = csv.DictWriter(stream, rows[0], **dialect)
            writer.writeheader()
            writer.writerows(rows)
        return name

    def label(self, rows, person="a", by=None):
        filled = [row | {"label": (by or self.truth)(row)} for row in rows]
        done = self.project.cli("review", "--read", self.save("back.csv", filled), "--by", person)
        assert done.code == 0, done.err

    def calibrate(self, *options):
        return self.project.cli("calibrate", "--json", *options).json

    def evidence(self):
        store = Store()
        return review_evidence(store.results(store.find()))


@pytest.fixture
def desk(project, simulator):
    return Desk(project, simulator)
