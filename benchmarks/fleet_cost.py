"""CPU per case of a fleet beside an embedded run: one call, one check and one judge call a case.

Start-up is left out, by taking away what a run of a few cases costs.
"""

import os
from collections import Counter

from rig import JUDGED, MENTIONS, Rig, cpu_s, show, sum_case

FEW, MANY = 50, 15_050


def cpu_by_role(rig, first, count, workers=()):
    cases = map(sum_case, range(first, first + count))
    suite = rig.suite("cost", cases, scorers=MENTIONS | JUDGED, judges={"cheap": "openai:judge"})
    standing = (
        {"workers": [worker.pid for worker in workers], "redis": [rig.redis.process.pid]} if workers else {}
    )
    before = {role: cpu_s(pids) for role, pids in standing.items()}
    _, status, usage = os.wait4(
        rig.start("run", suite, *(("--redis", rig.redis.url) if workers else ())).pid, 0
    )
    assert status == 0
    spent = {role: cpu_s(pids) - before[role] for role, pids in standing.items()}
    return Counter(scheduler=usage.ru_utime + usage.ru_stime, **spent)


def ms_per_case(rig, first, workers=()):
    few, many = cpu_by_role(rig, first, FEW, workers), cpu_by_role(rig, first + FEW, MANY, workers)
    return {role: (many[role] - few[role]) / (MANY - FEW) * 1000 for role in many}


if __name__ == "__main__":
    with Rig() as rig:
        rig.configure(target={"latency_ms": 50}, judge={"latency_ms": 50})
        workers = rig.add_workers(1)
        cpu_by_role(rig, 0, FEW, workers)  # so that the worker's own first call is left out too
        for round_number in range(1, 4):
            embedded = ms_per_case(rig, round_number * 100_000)["scheduler"]
            fleet = ms_per_case(rig, round_number * 100_000 + 50_000, workers)
            show(
                embedded_ms=embedded,
                **fleet,
                fleet_ms=sum(fleet.values()),
                more=sum(fleet.values()) / embedded - 1,
            )
