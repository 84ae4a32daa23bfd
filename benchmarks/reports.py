"""How long a large run's report takes to build and to open, and its pages to come.

reports.py [CASES...]

A real run of 2,000 cases is copied by SQL up to each size, and summarised again.
"""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from playwright.sync_api import sync_playwright

from evalfleet.pipeline.aggregator.summary import summarize
from evalfleet.pipeline.store.database import transaction
from evalfleet.pipeline.store.store import Store

EVALFLEET = str(Path(sys.executable).with_name("evalfleet"))
SEED_CASES = 2000
SUITE = {
    "name": "large",
    "datasets": {"golden": "cases.jsonl"},
    "targets": {"before": {"recorded": "old"}, "after": {"recorded": "new"}},
    "scorers": {"mentions": {"type": "contains"}, "brief": {"type": "length", "max": 520}},
    "gates": [{"min_pass_rate": 0.8}, {"no_regression": True}],
}


def seed_case(n):
    chance = random.Random(n)
    words = [f"word{chance.randrange(500)}" for _ in range(chance.randrange(40, 66))]
    edited = [word if chance.random() < 0.9 else "changed" for word in words]
    old, new = (" ".join([*text, "right" if chance.random() < 0.9 else "wrong"]) for text in (words, edited))
    tags = [f"topic{n % 20}", f"region{n % 3}"]
    return {
        "id": f"c{n}",
        "input": " ".join(words[:15]),
        "expected": "right",
        "tags": tags,
        "old": old,
        "new": new,
    }


def build_store(folder, cases):
    (folder / "suite.yaml").write_text(json.dumps(SUITE))
    (folder / "cases.jsonl").write_text("".join(json.dumps(seed_case(n)) + "\n" for n in range(SEED_CASES)))
    subprocess.run([EVALFLEET, "run", folder / "suite.yaml"], stdout=subprocess.DEVNULL)
    store = Store()
    run, name = store.find(), "'c' || (position + :shift)"
    for shift in range(SEED_CASES, cases, SEED_CASES):
        with transaction(store.db):
            for table, columns in {
                "cases": f"dataset, {name}, line, json_set(body, '$.id', {name})",
                "outcomes": "revision, state, profile, outcome, strong",
                "trials": "target, repeat, status, scores, output",
            }.items():
                store.db.execute(
                    f"INSERT INTO {table} SELECT run, position + :shift, {columns} FROM {table}"
                    " WHERE run = :run AND position < :count",
                    {"shift": shift, "run": run.key, "count": min(SEED_CASES, cases - shift)},
                )
    store.update(run, summary=summarize(store.results(run)))
    store.close()


def seconds(action, *arguments, **options):
    began = time.perf_counter()
    action(*arguments, **options)
    return round(time.perf_counter() - began, 3)


def measure_report(path):
    cpu_before = sum(os.times()[2:4])
    build_s = seconds(subprocess.run, [EVALFLEET, "report", "--out", path], check=True)
    build_cpu_s = round(sum(os.times()[2:4]) - cpu_before, 2)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()

        def open_and_paint():
            page.goto(path.as_uri())
            page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

        open_s = seconds(open_and_paint)
    return {"build_s": build_s, "build_cpu_s": build_cpu_s, "open_s": open_s, "bytes": path.stat().st_size}


def measure_pages(cases):
    """The first request and the median of five more. `flaky` and `nowhere` match no case."""
    paths = ["/", "/runs/latest", f"/runs/latest/cases/{cases - 1}"] + [
        f"/runs/latest{rest}"
        for rest in (f"/cases?start={cases - 100}", "/cases?show=regressed&tag=topic7", "/cases?show=flaky",
                     "/cases?q=nowhere", "?q=nowhere")
    ]  # fmt: skip
    client, found = urllib.request.build_opener(urllib.request.ProxyHandler({})), {}
    with subprocess.Popen([EVALFLEET, "serve", "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://\S+", server.stderr.readline())[0]
            for path in paths:
                first, *later = (
                    seconds(lambda url: client.open(url).read(), address + path) for _ in range(6)
                )
                found[path] = {"first_s": first, "median_s": sorted(later)[2]}
        finally:
            server.terminate()
    return found


if __name__ == "__main__":
    os.environ.pop("EVALFLEET_TOKEN", None)
    os.environ.pop("EVALFLEET_REDIS_URL", None)
    for size in map(int, sys.argv[1:] or (100_000, 1_000_000)):
        with tempfile.TemporaryDirectory() as name:
            os.environ["EVALFLEET_HOME"] = f"{name}/home"
            build_store(Path(name), size)
            figures = {"cases": size, "report": measure_report(Path(name, "report.html"))}
            print(json.dumps(figures | {"pages": measure_pages(size)}, indent=1), flush=True)
