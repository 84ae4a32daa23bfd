import csv
from datetime import UTC, datetime, timedelta
from random import Random

import pytest

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)
POLITE = {"type": "contains", "value": "sorry", "negate": True}


class Service:
    """Writes a week of logs in which bad answers say sorry, and runs a suite that samples it."""

    def __init__(self, project):
        self.project = project

    def log(self, week, *, requests=1500, weekend=0.92, hard_share=0.2, weekday=0.92, **fields):
        rng, rows = Random(week), []
        for n in range(requests):
            moment = MONDAY + timedelta(weeks=week, seconds=rng.randrange(7 * 86400))
            hard = rng.random() < hard_share
            good = rng.random() < (weekend if moment.weekday() >= 5 else weekday) - 0.3 * hard
            rows.append(
                {
                    "id": f"w{week}-{n}",
                    "timestamp": moment.isoformat(),
                    "input": f"question w{week}q{n}",
                    "output": "here it is" if good else "sorry, no",
                    "topic": "refund" if hard else "hours",
                    "feedback": ("up" if good else "down") if n % 4 == 0 else None,
                }
                | fields
            )
        self.project.write("logs/app.jsonl", rows)
        return rows

    def suite(self, sample=(), **keys):
        settings = {"logs": "logs", "size": 600, "by": "topic", "patterns_only": True} | dict(sample)
        defaults = {
            "datasets": {"traffic": {"sample": settings}},
            "targets": {"live": {"recorded": "output"}},
            "scorers": {"helps": POLITE, "right": {"type": "contains"}},
            "gates": [{"no_regression": True}],
        }
        self.project.suite(**defaults | keys)

    def week(self, number, *options, **behaviour):
        self.log(number, **behaviour)
        return self.project.run(*options)

    def review(self, person, rejects=lambda row: "sorry" in row["output"], note=""):
        sheet = self.project.folder / f"{person}.csv"
        done = self.project.cli("review", "--all", "--by", person, "--out", sheet)
        assert done.code == 0, done.err
        with sheet.open(encoding="utf-8-sig", newline="") as file:
            rows = [
                row | {"label": "fail" if rejects(row) else "pass", "note": note}
                for row in csv.DictReader(file)
            ]
        with sheet.open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        done = self.project.cli("review", "--read", sheet, "--by", person)
        assert done.code == 0, done.err


@pytest.fixture
def service(project):
    found = Service(project)
    found.suite()
    return found
