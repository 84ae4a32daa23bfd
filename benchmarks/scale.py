"""Time per case and peak memory of one fleet run at each size, with one model call and one check a case.

scale.py [CASES...]
"""

import json
import sys
import time
from collections import Counter
from contextlib import suppress

import psutil
from rig import Rig, family, show, sum_case


def measure(cases):
    with Rig() as rig:
        rig.configure(target={"latency_ms": 50})
        workers, suite = rig.add_workers(2), rig.suite("scale", map(sum_case, range(cases)))
        began, peaks = time.monotonic(), Counter()
        run = rig.start("run", suite, "--json", "--redis", rig.redis.url)
        roles = [
            ("scheduler", run),
            ("redis", rig.redis.process),
            *(("worker", worker) for worker in workers),
        ]
        while run.poll() is None:
            for role, leader in roles:
                for process in family(leader.pid):
                    with suppress(psutil.NoSuchProcess):
                        peaks[role] = max(peaks[role], process.memory_info().rss // 2**20)
            time.sleep(0.5)
        took_s = time.monotonic() - began
        passed = json.loads(run.output.read_text())["targets"]["bot"]["passed"]
        calls = rig.ledger()["target"]["ok"]
        show(
            cases=cases,
            passed=passed,
            calls=calls,
            took_s=took_s,
            ms_per_case=took_s / cases * 1000,
            peak_mb=peaks,
        )


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or (100_000, 1_000_000)):
        measure(size)
