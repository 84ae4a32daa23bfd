"""A user's folder, driven through the command line."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from evalfleet.pipeline.cli import evalfleet

ROOT = Path(__file__).parents[1]
EVALFLEET = str(Path(sys.executable).with_name("evalfleet"))


def shared_data(name):
    path = ROOT.parent / "shared/data" / name
    if not path.exists():
        pytest.skip(f"the public data set {name} is not beside this checkout")
    return path


def numbered_cases(count, **fields):
    """The simulator echoes the question by default, so these pass a `contains` check."""
    return [
        {"id": f"c{n}", "input": f"say word{n}.", "expected": f"word{n}.", **fields} for n in range(count)
    ]


def wait_until(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


class Project(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            content = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in content)
        elif isinstance(content, dict):
            content = yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
        path.write_text(content, encoding="utf-8")
        return path

    def suite(self, cases=None, **keys):
        """Write suite.yaml: by default one model target and one `contains` check."""
        if cases is not None:
            self.write("cases.jsonl", cases)
        defaults = {
            "name": "test",
            "datasets": {"golden": "cases.jsonl"},
            "targets": {"bot": {"model": "openai:bot"}},
            "scorers": {"mentions": {"type": "contains"}},
        }
        self.write("suite.yaml", defaults | keys)

    def cli(self, *arguments):
        """In this process, which saves importing the SDKs again."""
        result = CliRunner().invoke(evalfleet, list(map(str, arguments)), catch_exceptions=False)
        return Finished(result.exit_code, result.stdout, result.stderr)

    def run(self, *arguments):
        return self.cli("run", "suite.yaml", "--json", *arguments)

    def trials(self, *arguments):
        return [json.loads(line) for line in self.cli("export", *arguments).out.split("\n") if line]

    def start(self, *arguments, env=None, cwd=None, **options):
        """In a process group of its own, which ends with the test."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        process = subprocess.Popen(
            [EVALFLEET, *map(str, arguments)],
            cwd=cwd or self.folder,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            text=True,
            start_new_session=True,
            **options,
        )
        self.enter_context(process)
        self.callback(_kill_group, process)
        return process


class Fleet:
    """Real workers, each with a folder and a disk cache of its own."""

    def __init__(self, project, redis):
        self.project, self.redis, self.url = project, redis, redis.url
        self.logs = []

    def add_worker(self, *options, processes=1, env=None, wait=True):
        folder = self.project.folder / f"worker{len(self.logs)}"
        folder.mkdir()
        log = folder / "log"
        self.logs.append(log)
        with log.open("w") as output:
            arguments = ("worker", "--redis", self.url, "--processes", processes, *options)
            own = {"EVALFLEET_HOME": str(folder / "home")} | (env or {})
            worker = self.project.start(*arguments, cwd=folder, env=own, stdout=output, stderr=output)
        if wait:
            wait_until(lambda: log.read_text().count("is ready") >= processes or worker.poll() is not None)
            assert worker.poll() is None, log.read_text()
        return worker

    def run(self, *arguments):
        return self.project.run("--redis", self.url, *arguments)

    def start_run(self, *arguments):
        return self.project.start("run", "suite.yaml", "--json", "--redis", self.url, *arguments)

    def status(self):
        return self.project.cli("status", "--json", "--redis", self.url).json


def finish(process, timeout_s=120):
    out, err = process.communicate(timeout=timeout_s)
    return Finished(process.returncode, out, err)


def _kill_group(process):
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
