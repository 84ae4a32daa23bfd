"""Seeded chaos: a run that meets every fault, in a random order, against a calm embedded run.

chaos.py [FIRST_SEED [LAST_SEED]]
"""

import json
import os
import random
import re
import resource
import signal
import sys
import threading
import time
from pathlib import Path

import psutil
from rig import JUDGED, MENTIONS, Rig, show, sum_case, wait_until

CASES, WORKERS, CONCURRENCY = 20_000, 2, 48
FAULTS = {"server_error": 0.035, "overloaded": 0.035, "disconnect": 0.02, "html": 0.013, "hang": 0.002}
MODELS = {"target": {"accuracy": 0.9}, "cheap": {"unsure": 0.15}, "strong": {}}
SCHEDULER = (sys.executable, Path(__file__).with_name("doubling_scheduler.py").resolve())
DEADLY = "import os\n\ndef check(output, case):\n    return os.environ.get('DEADLY') != case['id'] or os._exit(1)\n"


def write_suite(rig):
    (rig.folder / "deadly.py").write_text(DEADLY)
    tags = [["judged"] * (n % 20 == 0) + ["deadly"] * (n % 500 == 7) for n in range(CASES)]
    scorers = MENTIONS | {
        "correct": JUDGED["correct"] | {"tags": ["judged"]},
        "deadly": {"type": "python", "function": "deadly.py:check", "tags": ["deadly"]},
    }
    return rig.suite(
        "chaos",
        (sum_case(n) | {"tags": tags[n]} for n in range(CASES)),
        scorers=scorers,
        judges={"cheap": "openai:cheap", "strong": "anthropic:strong"},
        models={model: {"timeout_s": 3} for model in ("openai:target", "openai:cheap", "anthropic:strong")},
    )


def results(rig):
    trials = map(json.loads, rig.output("export").splitlines())
    return [
        (
            t["case_id"],
            t["status"],
            t["output"],
            {k: (s["status"], s["value"], s["tier"]) for k, s in t["scores"].items()},
        )
        for t in trials
    ]


class Storm:
    def __init__(self, rig, seed):
        self.rig, self.chance = rig, random.Random(seed)
        self.deadly = f"c{self.chance.randrange(CASES // 500) * 500 + 7}"
        self.options = ("--concurrency", CONCURRENCY, "--allow-code", rig.folder)
        self.workers = rig.add_workers(WORKERS, *self.options, env={"DEADLY": self.deadly})
        self.every_worker = list(self.workers)
        self.silenced = {}  # when each killed or frozen process fell silent

    def blow(self, suite):
        faults = [self.kill_one, self.freeze_one, self.kill_all, self.drain_one, self.rig.redis.restart_empty]
        faults += [self.kill_scheduler, self.kill_scheduler, self.fill_disk]
        self.chance.shuffle(faults)
        self.drive("run", suite)
        for number, fault in enumerate(faults):
            due = CASES * 0.8 * (number + self.chance.uniform(0.2, 0.8)) / len(faults)
            wait_until(lambda due=due: self.rig.ledger()["target"].get("ok", 0) > due)
            assert self.scheduler.poll() is None, "the run ended before it had met every fault"
            fault()
        self.scheduler.wait(300)

    def drive(self, *command):
        self.scheduler = self.rig.start(*command, "--redis", self.rig.redis.url, program=SCHEDULER)

    def victim(self):
        ready = wait_until(lambda: [worker for worker in self.workers if names(worker)])
        return self.chance.choice(ready)

    def silence(self, worker, number):
        os.killpg(worker.pid, number)
        self.silenced |= {name: time.time() for name in names(worker)[-1:]}

    def replace(self, worker):
        self.workers.remove(worker)
        self.workers.append(self.rig.add_worker(*self.options, env={"DEADLY": self.deadly}))
        self.every_worker.append(self.workers[-1])

    def kill_one(self):
        self.silence(worker := self.victim(), signal.SIGKILL)
        self.replace(worker)

    def kill_all(self):
        for worker in list(self.workers):
            self.silence(worker, signal.SIGKILL)
            self.replace(worker)

    def freeze_one(self):
        self.silence(worker := self.victim(), signal.SIGSTOP)
        self.waking = threading.Timer(self.chance.uniform(7, 10), wake, [worker])
        self.waking.start()

    def drain_one(self):
        (worker := self.victim()).terminate()
        self.replace(worker)

    def kill_scheduler(self):
        self.scheduler.kill()
        self.scheduler.wait()
        self.drive("resume")

    def fill_disk(self):
        psutil.Process(self.scheduler.pid).rlimit(resource.RLIMIT_FSIZE, (0, 0))
        assert self.scheduler.wait(60) == 3
        self.drive("resume")

    def slowest_recovery_s(self):
        """From a worker's falling silent until the last of its cases was sent to another."""
        holder, slowest = {}, 0
        for at, worker, cases in map(
            json.loads, (self.rig.folder / "published.jsonl").read_text().splitlines()
        ):
            for case in cases:
                last, sent_at = holder.get(case, (None, 0))
                if last in self.silenced and sent_at < self.silenced[last] + 2:
                    slowest = max(slowest, at - self.silenced[last])
                holder[case] = (worker, at)
        return slowest


def names(worker):
    return re.findall(r"(\S+) is ready", worker.log.read_text())


def wake(worker):
    if worker.poll() is None:
        os.killpg(worker.pid, signal.SIGCONT)


def calm_results():
    with Rig() as rig:
        rig.configure(**MODELS)
        rig.output("run", write_suite(rig))
        return results(rig), sum(model["ok"] for model in rig.ledger().values())


def chaos(seed, calm, calm_calls):
    with Rig() as rig:
        rig.configure(
            **{name: model | {"latency_ms": 50, "faults": FAULTS} for name, model in MODELS.items()}
        )
        storm, began = Storm(rig, seed), time.monotonic()
        storm.blow(write_suite(rig))
        took_s = time.monotonic() - began
        storm.waking.join()
        found, ledger = results(rig), rig.ledger().values()
        differing = [(new[0], new[1]) for old, new in zip(calm, found, strict=True) if old != new]
        deaths = len(storm.silenced) + sum(
            worker.log.read_text().count("ended with") for worker in storm.every_worker
        )
        twice, recovery_s = sum(model.get("repeated", 0) for model in ledger), storm.slowest_recovery_s()
        equal = differing == [(storm.deadly, "error")]
        show(
            seed=seed,
            equal_but_for_the_deadly_case=equal or differing[:5],
            paid_twice=twice,
            beyond_calm_run=sum(model.get("ok", 0) for model in ledger) - calm_calls,
            most_in_flight_at_deaths=deaths * CONCURRENCY,
            recovery_s=recovery_s,
            took_s=took_s,
            met=equal and twice <= deaths * CONCURRENCY and recovery_s <= 15,
        )


if __name__ == "__main__":
    first, last = map(int, (sys.argv[1:] * 2)[:2] or (1, 20))
    expected = calm_results()
    for number in range(first, last + 1):
        chaos(number, *expected)
