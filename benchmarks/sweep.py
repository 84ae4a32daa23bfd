"""Times every feature through each way in, at several sizes, and fails if one grows faster than its input.

sweep.py [AREA...] [--sizes 20,2000] [--only WORD]

An area is a module in features/, whose `measure(bench)` makes `bench.size` cases and times things on them.
"""

import argparse
import os
import sqlite3
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from importlib import import_module
from pathlib import Path

from rig import EVALFLEET, Rig, show

AREAS = sorted(path.stem for path in Path(__file__).with_name("features").glob("[a-z]*.py"))
SIZES = (20, 2000, 20_000, 200_000)
NOISE = 1.5  # ten times the cases may take up to fifteen times as long
TOO_SHORT_S = 0.5  # to tell growth from chance


class Bench(Rig):
    def __init__(self, size, only, times):
        super().__init__()
        self.size, self._only, self._times = size, only, times

    def wants(self, feature):
        """Ask before making a costly input."""
        return self._only in feature

    def in_store(self, statement):
        with closing(sqlite3.connect(self.folder / ".evalfleet/runs.db", isolation_level=None)) as store:
            return store.execute(statement).fetchone()

    def command(self, feature, *arguments, door="command", exits=(0,), env=None):
        """A whole `evalfleet` command."""
        self._process(feature, door, [EVALFLEET, *arguments], exits, env)

    def python(self, feature, program, env=None):
        """A whole program that uses the Python API."""
        self._process(feature, "Python", [sys.executable, "-c", program], (0,), env)

    @contextmanager
    def timing(self, feature, door):
        began = time.monotonic()
        yield
        self._note(feature, door, time.monotonic() - began, None)

    def _process(self, feature, door, command, exits, env):
        if not self.wants(feature):
            return
        began = time.monotonic()
        process = self.spawn(command, env, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        self._note(feature, door, time.monotonic() - began, usage.ru_maxrss // 1024)
        if (code := os.waitstatus_to_exitcode(status)) not in exits:
            sys.exit(f"{feature} ended with exit code {code}")

    def _note(self, feature, door, took_s, peak_mb):
        self._times[feature, door][self.size] = took_s, peak_mb
        show(feature=feature, door=door, size=self.size, took_s=took_s, peak_mb=peak_mb)


def grows_too_fast(by_size):
    if len(by_size) < 2:
        return False
    (small, (small_s, _)), (large, (large_s, _)) = sorted(by_size.items())[-2:]
    return large_s > TOO_SHORT_S and large_s / small_s > NOISE * large / small


def print_table(times, sizes):
    print(f"\n| Feature | Through | {' | '.join(f'{size:,}' for size in sizes)} | Peak MB |")
    print("| --- " * (len(sizes) + 3) + "|")
    for (feature, door), by_size in times.items():
        cells = [f"{by_size[size][0]:.2f}" if size in by_size else "" for size in sizes]
        print(f"| {feature} | {door} | {' | '.join(cells)} | {by_size[max(by_size)][1] or ''} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("areas", nargs="*", metavar="|".join(AREAS), default=AREAS)
    parser.add_argument("--sizes", type=lambda text: list(map(int, text.split(","))), default=SIZES)
    parser.add_argument("--only", default="", help="only the features with this in their name")
    options = parser.parse_args()
    times = defaultdict(dict)
    for area in options.areas:
        for size in options.sizes:
            with Bench(size, options.only, times) as bench:
                import_module(f"features.{area}").measure(bench)
    print_table(times, options.sizes)
    if steep := [feature for (feature, _), by_size in times.items() if grows_too_fast(by_size)]:
        sys.exit(f"These grow faster than their input: {', '.join(steep)}")
