"""Real processes for the fleet's benchmarks: Redis, workers, and an outside witness of the calls.

The witness is the `referee` provider stand-in, which is no part of this project. Set REFEREE to its path.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from servers import RedisServer, free_port  # noqa: E402

EVALFLEET = str(Path(sys.executable).with_name("evalfleet"))
REFEREE = os.environ.get("REFEREE", str(ROOT.parent / "shared/tools/referee"))
MENTIONS = {"mentions": {"type": "contains"}}
JUDGED = {"correct": {"type": "rubric", "criteria": {"arithmetic": "The sum is right."}}}


def provider_environment(url):
    keys = {"OPENAI_API_KEY": "benchmark-key", "ANTHROPIC_API_KEY": "benchmark-key"}
    return keys | {"OPENAI_BASE_URL": f"{url}/v1", "ANTHROPIC_BASE_URL": url}


def sum_case(n, padding=0):
    return {
        "id": f"c{n}",
        "input": f"What is {n} + {3 * n + 1}?{' Take care.' * padding}",
        "expected": f"is {4 * n + 1}.",
    }


def wait_until(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the benchmark is stuck")
        time.sleep(0.05)
    return value


def family(pid):
    with suppress(psutil.NoSuchProcess):
        return [parent := psutil.Process(pid), *parent.children(recursive=True)]
    return []


def cpu_s(pids):
    return sum(sum(process.cpu_times()[:2]) for pid in pids for process in family(pid))


def show(**row):
    print(
        json.dumps({name: round(v, 4) if isinstance(v, float) else v for name, v in row.items()}), flush=True
    )


class Processes(ExitStack):
    """A scratch folder, and processes that end with it."""

    def __init__(self):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="evalfleet-bench-")))
        self.environment = {
            k: v for k, v in os.environ.items() if not k.startswith(("OPENAI", "ANTHROPIC", "EVALFLEET"))
        }

    def spawn(self, command, env=None, **options):
        options = {"cwd": self.folder, "text": True} | options
        environment = self.environment | (env or {})
        process = subprocess.Popen(
            list(map(str, command)), env=environment, start_new_session=True, **options
        )
        self.callback(self._end, process)
        return process

    @staticmethod
    def _end(process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def suite(self, name, cases, **keys):
        with (self.folder / f"{name}.jsonl").open("w") as file:
            file.writelines(json.dumps(case) + "\n" for case in cases)
        defaults = {"datasets": {"sums": f"{name}.jsonl"}, "targets": {"bot": {"model": "openai:target"}}}
        (self.folder / f"{name}.yaml").write_text(
            json.dumps(defaults | {"scorers": MENTIONS, "gates": []} | keys)
        )
        return f"{name}.yaml"


class Rig(Processes):
    def __init__(self):
        super().__init__()
        self.redis = self.enter_context(RedisServer(self.folder))
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.environment |= provider_environment(self.url)
        self.spawn([sys.executable, REFEREE, "--port", port])
        self._workers_started = 0
        wait_until(self._referee_answers)

    def _referee_answers(self):
        with suppress(OSError):
            return self.ledger() is not None

    def configure(self, **models):
        urllib.request.urlopen(f"{self.url}/_config", json.dumps(models).encode()).close()

    def ledger(self):
        with urllib.request.urlopen(f"{self.url}/_ledger") as reply:
            return json.load(reply)

    def add_worker(self, *options, env=None):
        """With a disk cache of its own, as on another machine. Its `log` is the path of its output."""
        self._workers_started += 1
        home = self.folder / f"worker{self._workers_started}"
        log = home.with_suffix(".log")
        with log.open("w") as output:
            command = [EVALFLEET, "worker", "--redis", self.redis.url, *options]
            worker = self.spawn(
                command, {"EVALFLEET_HOME": str(home)} | (env or {}), stdout=output, stderr=output
            )
        worker.log = log
        return worker

    def add_workers(self, count, *options, env=None):
        workers = [self.add_worker(*options, env=env) for _ in range(count)]
        wait_until(lambda: all("is ready" in worker.log.read_text() for worker in workers))
        return workers

    def start(self, *arguments, program=(EVALFLEET,), env=None):
        """Its `output` is the path of what it prints."""
        with tempfile.NamedTemporaryFile("w", dir=self.folder, delete=False) as output:
            process = self.spawn([*program, *arguments], env, stdout=output)
        process.output = Path(output.name)
        return process

    def output(self, *arguments, env=None):
        process = self.start(*arguments, env=env)
        process.wait()
        return process.output.read_text()
