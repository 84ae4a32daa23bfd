"""All that is made of a stored run: reports, exports, run files, pages and metrics.

Heavy runs stop at 20,000 cases. Plain ones go on to 200,000, once for each way of reading the store.
JUnit, loading, pruning a run and comparing two stop at 20,000, and pruning the cache at 2,000.
"""

import random
import re
import subprocess
import time
import urllib.request

from rig import EVALFLEET, sum_case

from . import engine

PHRASES = (
    "ご注文の商品は本日発送いたしました。",
    "返品は三十日以内に承ります。",
    "お待たせして申し訳ございません。",
)
HEAVY = {
    "targets": {"before": {"recorded": "old"}, "after": {"recorded": "new"}},
    "scorers": {f"says{n}": {"type": "contains", "value": f"第{n}条"} for n in range(10)},
    "gates": [{"no_regression": True}],
}
PLAIN = {"targets": engine.LOGGED, "scorers": engine.CHECKS}
PAGES = ("/", "/runs/latest", "/runs/latest/cases?show=failed&tag=t7", "/runs/latest/cases?q=nowhere")


def heavy_cases(count):
    """Answers of 1.5 kB and 8 tags of 200. One in ten has a trace of 40 messages."""
    chance = random.Random(0)

    def answer(steps):
        text = "".join(chance.choices(PHRASES, k=30)) + "".join(
            f"第{n}条" for n in range(10) if chance.random() < 0.98
        )
        return [*(message for step in range(steps) for message in tool_step(step)), said(text)]

    for n in range(count):
        tags = [f"t{tag}" for tag in chance.sample(range(200), 8)]
        old, new = (answer(20 * (n % 10 == 0)) for _ in range(2))
        yield {"id": f"c{n}", "input": f"注文{n}はどこですか", "tags": tags, "old": old, "new": new}


def said(text):
    return {"role": "assistant", "content": text}


def tool_step(step):
    call = {"id": f"k{step}", "type": "function", "function": {"name": "find", "arguments": '{"q": "注文"}'}}
    return said(None) | {"tool_calls": [call]}, {
        "role": "tool",
        "tool_call_id": f"k{step}",
        "content": "発送済み",
    }


class Stored:
    """A finished run in a home of its own."""

    def __init__(self, bench, kind, cases, keys):
        self.bench, self.kind = bench, kind
        self.env = {"EVALFLEET_HOME": kind}
        self.trials = bench.size * len(keys["targets"])
        bench.output("run", bench.suite(kind, cases, **keys), env=self.env)

    def time(self, feature, *arguments, env=None):
        """Returns whether it was wanted."""
        self.bench.command(name := f"{feature}, {self.kind}", *arguments, env=env or self.env)
        return self.bench.wants(name)

    def write(self, feature, command, file, mark, times):
        """The file must hold `mark` at least so many `times`."""
        if self.time(feature, command, "--out", file):
            with (self.bench.folder / file).open("rb") as lines:
                assert sum(line.count(mark) for line in lines) >= times, feature

    def load(self):
        if self.time("Run file: load", "load", "run.jsonl", env=(env := {"EVALFLEET_HOME": f"{self.kind}2"})):
            assert "%" in self.bench.output("runs", env=env)
            self.time("Run file: prune its run", "prune", "--days", 0, env=env)
            assert "No runs" in self.bench.output("runs", env=env)

    def browse(self):
        bench = self.bench
        server = bench.spawn([EVALFLEET, "serve", "--port", 0], self.env, stderr=subprocess.PIPE)
        address = re.search(r"http://\S+", server.stderr.readline())[0]

        def get(path):
            with urllib.request.urlopen(address + path) as reply:
                return reply.status, reply.read().decode()

        with bench.timing(f"Five pages, {self.kind}", "web"):
            assert all("</main>" in get(path)[1] for path in (*PAGES, f"/runs/latest/cases/{bench.size - 1}"))
        with bench.timing(f"/metrics, {self.kind}", "web"):
            counts = re.findall(r"(?m)^evalfleet_trials_total\S+ (.+)", get("/metrics")[1])
        assert sum(map(float, counts)) == self.trials
        if self.kind == "plain" and bench.size <= 20_000:
            bench.output("run", "plain.yaml", env=self.env)
            old = re.findall(r"(?m)^\d\S+", bench.output("runs", env=self.env))[1]
            with bench.timing("Two runs compared, plain", "web"):
                while (reply := get(f"/runs/latest/against/{old}"))[0] == 202:
                    time.sleep(0.01)
            assert "0 improved, 0 regressed" in reply[1]
        server.terminate()


def prune_cache(bench):
    bench.configure(target={})
    bench.output("run", bench.suite("asked", map(sum_case, range(bench.size))))
    assert bench.output("cache").startswith(f"{bench.size:,} replies")
    bench.command("Prune the cache", "prune", "--days", 0)
    assert bench.output("cache").startswith("0 replies")


def measure(bench):
    size = bench.size
    if size <= 2000 and bench.wants("Prune the cache"):
        prune_cache(bench)
    runs = [Stored(bench, "plain", engine.orders(size), PLAIN)]
    if size <= 20_000:
        runs.append(heavy := Stored(bench, "heavy", heavy_cases(size), HEAVY))
        heavy.write("Markdown report", "report", "report.md", b"`after` against `before`", 1)
        heavy.write("CSV export", "export", "trials.csv", b'"sums","c', heavy.trials)
        count = "sum(1 for _ in RunResult(store.summary(store.find()), store.home).trials())"
        bench.python(
            "Trials, heavy",
            "from evalfleet.pipeline.library.results import RunResult, Store\n"
            f"store = Store()\nassert {count} == {heavy.trials}",
            heavy.env,
        )
    for run in runs:
        run.write("HTML report", "report", "report.html", b'class="case"', 20)
        run.write("JSON export", "export", "trials.jsonl", b'"case_id"', run.trials)
        run.write("Run file: save", "save", "run.jsonl", b'"profile"', size)
        if size <= 20_000:
            run.write("JUnit report", "report", "report.xml", b"<testcase ", size)
            run.load()
        if bench.wants("pages"):
            run.browse()
