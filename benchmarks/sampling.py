"""Time and peak memory of sampling a large log, beside only parsing it.

    python benchmarks/sampling.py [--lines 5000000] [--size 1000]

The goal is under 300 MB and at most three times the parsing, here with orjson, the quickest parser.
"""

import argparse
import os
import sys
import time

from features.inputs import requests, save
from rig import EVALFLEET, Processes, show

MOST_MB, MOST_RATIO = 300, 3
PARSE = "import sys, orjson\nfor line in open(sys.argv[1], 'rb'):\n    orjson.loads(line)"


def measure(processes, name, command):
    began = time.monotonic()
    _, status, usage = os.wait4(processes.spawn(command, stdout=sys.stderr).pid, 0)
    if status:
        sys.exit(f"{name} failed")
    took_s, peak_mb = time.monotonic() - began, usage.ru_maxrss // 1024
    show(what=name, took_s=took_s, cpu_s=usage.ru_utime + usage.ru_stime, peak_mb=peak_mb)
    return took_s, peak_mb


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=5_000_000)
    parser.add_argument("--size", type=int, default=1000)
    options = parser.parse_args()
    with Processes() as processes:
        save(processes.folder / "log.jsonl", requests(options.lines))
        sample = [EVALFLEET, "sample", "log.jsonl", "--size", options.size, "--out", "out.jsonl"]
        parse_s, _ = measure(processes, "parse", [sys.executable, "-c", PARSE, "log.jsonl"])
        measure(processes, "sample, patterns only", [*sample, "--patterns-only"])
        sample_s, peak_mb = measure(processes, "sample", sample)
    show(times_the_parsing=sample_s / parse_s)
    sys.exit(peak_mb >= MOST_MB or sample_s > MOST_RATIO * parse_s)
