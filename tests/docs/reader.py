"""Follows a page as its reader would, with loopback servers in place of the addresses that it names."""

import json
import os
import re
import shlex
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch

import yaml
from harness import wait_until
from servers import RedisServer, free_port

from .scratch import BEFORE, SUITES, base_suite, furnish

REDIS = "redis://127.0.0.1:6379/0"


class Application(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": "30"}}], "sources": []}).encode())

    def log_message(self, *_):
        pass


class Reader:
    def __init__(self, page, project, simulator):
        self.page, self.project, self.simulator = page, project, simulator
        self.port, self.exit_code = free_port(), 0
        server = project.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Application))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        project.callback(server.shutdown)
        self.application = f"http://127.0.0.1:{server.server_port}"
        variables = {"APP_TOKEN": "a-made-up-token", "SLACK_WEBHOOK_URL": self.application, "no_proxy": "*"}
        project.enter_context(patch.dict(os.environ, variables))
        project.enter_context(patch("evalfleet.pipeline.cli.simulate._run", self._under_simulator))
        furnish(project, simulator, page)

    def follow(self, blocks):
        for block in blocks:
            if block.file_name:
                self.project.write(block.file_name, block.text)
        for block in blocks:
            getattr(self, f"_{block.language}")(self._on_loopback(block.text), block.file_name)

    def _on_loopback(self, text):
        own = f"http://127.0.0.1:{self.port}"
        addresses = {
            "https://app.example.com": self.application,
            "http://127.0.0.1:8000/metrics": f"{own}/metrics",
            "http://localhost:8000/v1": self.simulator.environment["OPENAI_BASE_URL"],
        }
        if REDIS in text:
            addresses[REDIS] = self.project.enter_context(RedisServer(self.project.folder)).url
        for written, ours in addresses.items():
            text = text.replace(written, ours)
        for address in re.findall(r"\w+://\S+", text):
            assert address.startswith(tuple(addresses.values())), f"no server stands in for {address}"
        return re.sub(r"--port \d+", f"--port {self.port}", text)

    def _sh(self, text, _):
        for line in filter(None, text.splitlines()):
            program, *words = shlex.split(line, comments=True)
            self.exit_code = 1 if "# exit 1" in line else 0
            for part, prepare in BEFORE.items():
                if part in line:
                    prepare(self.project)
            if program == "export":
                os.environ.update(word.split("=", 1) for word in words)
            elif program != "evalfleet":
                assert program in ("echo", "curl"), f"{program} might reach beyond the scratch project"
                subprocess.run(["sh", "-c", line], check=True, capture_output=True)
            elif words[-1] == "&":
                self._start(words[:-1])
            else:
                self._command(*words)

    def _command(self, *words):
        finished = self.project.cli(*words)
        assert finished.code == self.exit_code, (words, finished.out, finished.err)

    def _start(self, words):
        process = self.project.start(*words)
        if "--port" in words:
            wait_until(lambda: self._listening() or process.poll() is not None)
        else:
            assert any("is ready" in line for line in process.stderr)
        assert process.poll() is None, process.stderr.read()

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def _under_simulator(self, command, environment):
        """The command after `simulate --` runs in this process too, which saves importing the SDKs again."""
        assert command[0] == "evalfleet"
        with patch.dict(os.environ, environment):
            self._command(*command[1:])
        return self.exit_code

    def _yaml(self, text, file_name):
        if file_name == "schedules.yaml":
            self._command("scheduler", file_name, "--list")
            self._command("scheduler", file_name, "--once")
        elif file_name == "simulator.yaml":
            self._command("simulate", "--config", file_name, "--", "evalfleet", "run", "suite.yaml")
        elif file_name is None:  # any other file is for a command on the page
            self._suite(text)

    def _suite(self, text):
        """The text goes in as it is written, since a suite's YAML has rules of its own."""
        keys = yaml.safe_load(text)
        rest = {key: value for key, value in base_suite(self.page).items() if key not in keys}
        if "scorers" in keys:
            rest.pop("aspects", None)
        self.project.write("snippet.yaml", text + (yaml.safe_dump(rest, sort_keys=False) if rest else ""))
        if "type: geval" in text:
            self._command("steps", "snippet.yaml")
        finished = self.project.cli("run", "snippet.yaml", "--json")
        assert finished.code != 2, (text, finished.err)
        trials = self.project.trials()
        scores = [pair for trial in trials for pair in trial["scores"].items()]
        assert scores, text
        assert [trial for trial in trials if trial["status"] == "error"] == [], text
        assert [score for _, score in scores if score["status"] == "error"] == [], text
        assert set(keys.get("scorers", ())) <= {name for name, _ in scores}, text
        return trials

    def _json(self, text, _):
        if self.page == "production":
            assert json.loads(text) == json.loads((self.project.folder / "week.jsonl").read_text())
        elif "evalfleet-recordings" in text:
            self.project.write("tools.jsonl", text)
            (trial, *_) = self._suite(yaml.safe_dump(SUITES["replay"]))
            assert "Timed out." in json.dumps(trial)
        else:
            self.project.write("snippet.jsonl", text)
            trials = self._suite(
                yaml.safe_dump({"datasets": {"golden": "snippet.jsonl"}} | SUITES[self.page])
            )
            assert len(trials) == len(text.splitlines())

    def _python(self, text, _):
        exec(text, {})

    def _csv(self, text, _):
        """For the command that follows it."""
        self.project.write("labels.csv", text)
