"""Runs Compose's services as plain processes. Only paths, addresses and Prometheus's pace are changed."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode

import yaml
from harness import ROOT, wait_until
from scraping import Scrape, fetch
from servers import free_port

from evalfleet.pipeline.simulator import Answer

DEPLOY = ROOT / "deploy"
SECRETS = {"REDIS_PASSWORD": "0123abcd", "EVALFLEET_TOKEN": "0123456789abcdef", "GRAFANA_PASSWORD": "unused"}


class Stack:
    def __init__(self, project):
        self.project, self.folder = project, project.folder
        text = re.sub(
            r"\$\{(\w+):\?[^}]*}", lambda found: SECRETS[found[1]], (DEPLOY / "compose.yaml").read_text()
        )
        self.compose = yaml.safe_load(text)
        self.ports = {port: str(free_port()) for port in ("6379", "8000", "8001", "9090")}
        shutil.copytree(DEPLOY / "evals", self.folder / "evals")
        shutil.copytree(DEPLOY / "prometheus", self.folder / "etc/prometheus")
        settings = self.folder / "etc/prometheus/prometheus.yml"
        settings.write_text(self.local(settings.read_text()).replace("15s", "1s"))
        for name in self.compose["services"]["prometheus"]["secrets"]:
            project.write(f"run/secrets/{name}", SECRETS[self.compose["secrets"][name]["environment"]])

    def local(self, text):
        text = re.sub(rf"0\.0\.0\.0|\b({'|'.join(self.compose['services'])})(?=:\d)", "127.0.0.1", text)
        text = re.sub(rf"\b({'|'.join(self.ports)})\b", lambda found: self.ports[found[1]], text)
        return re.sub(r"(?<![^ =])/(?=evals|etc/|prometheus|run/)", f"{self.folder}/", text)

    def start(self, name):
        service, processes = self.compose["services"][name], []
        for replica in range(service.get("deploy", {}).get("replicas", 1)):
            self.ports["8001"] = str(free_port())  # each container has ports of its own
            words = list(map(self.local, service["command"]))
            log = self.project.enter_context((self.folder / f"{name}{replica}.log").open("w"))
            if "build" in service:
                processes.append(self._start_ours(service, words, log))
            else:
                command = words if words[0].startswith(name) else [name, *words]
                process = self.project.enter_context(
                    subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder)
                )
                self.project.callback(process.kill)
            self._wait_until_healthy(service)
        return processes

    def _start_ours(self, service, words, log):
        volume = "store" if "store:/data" in service["volumes"] else f"cache{self.ports['8001']}"
        image = dict(re.findall(r"(EVALFLEET_\w+)=(\S+)", (DEPLOY / "Dockerfile").read_text()))
        image["EVALFLEET_HOME"] = image["EVALFLEET_HOME"].replace("/data", str(self.folder / volume))
        no_keys = {} if words[0] == "worker" else {"OPENAI_API_KEY": ""}
        env = image | no_keys | {name: self.local(value) for name, value in service["environment"].items()}
        return self.project.start(*words, env=env, cwd=self.folder / "evals", stdout=log, stderr=log)

    def _wait_until_healthy(self, service):
        kind, *words = map(self.local, service.get("healthcheck", {}).get("test", ["CMD", "true"]))
        command = ["sh", "-c", *words] if kind == "CMD-SHELL" else words
        env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        env |= service.get("environment", {})
        wait_until(
            lambda: subprocess.run(command, env=env, capture_output=True).returncode == 0 or time.sleep(0.5)
        )

    def ask(self, query):
        status, body = fetch(
            f"http://127.0.0.1:{self.ports['9090']}/api/v1/query?{urlencode({'query': query})}"
        )
        assert status != 400, body
        return [float(row["value"][1]) for row in json.loads(body)["data"]["result"]] if status == 200 else []


def test_a_schedule_fires_workers_score_and_prometheus_answers(project, simulator, monkeypatch):
    stack, home = Stack(project), project.folder / "store/evalfleet"
    simulator.script = lambda call: Answer(text="Jupiter, ice, a year, Kyoto")
    monkeypatch.setenv("EVALFLEET_HOME", str(home))
    # As if the scheduler had been down since yesterday, so that a slot is due at once.
    assert project.cli("scheduler", project.folder / "evals/schedules.yaml", "--once").code == 0
    with closing(sqlite3.connect(home / "runs.db")) as db, db:
        db.execute("UPDATE schedules SET next_due = next_due - 86400")

    order = ("redis", "prometheus", "serve", "worker", "scheduler")
    assert {*order, "grafana"} == stack.compose["services"].keys()
    ours = [process for name in order for process in stack.start(name)]

    assert wait_until(lambda: stack.ask('evalfleet_suite_pass_rate_ratio{suite="smoke"}'), 120) == [0.75]
    assert stack.ask("sum(evalfleet_calls_total)") == [len(simulator.calls)] == [4]
    wait_until(lambda: stack.ask('evalfleet_workers{state="working"}') == [2])
    wait_until(lambda: stack.ask("evalfleet_schedule_problems") == [1])
    assert stack.ask("evalfleet_schedule_next_due_timestamp_seconds > bool time()") == [1]
    dashboard = json.loads((DEPLOY / "grafana/dashboards/evalfleet.json").read_text())
    for target in (target for panel in dashboard["panels"] for target in panel.get("targets", ())):
        stack.ask(target["expr"].replace("$suite", ".*").replace("$__rate_interval", "1m"))

    url = f"http://127.0.0.1:{stack.ports['8000']}/metrics"
    assert fetch(url)[0] == 401
    scrape = Scrape(fetch(url, {"Authorization": f"Bearer {SECRETS['EVALFLEET_TOKEN']}"})[1])
    scrape.lint()
    for process in ours:
        process.terminate()
    assert [process.wait(40) for process in ours] == [0] * 4
    logs = "".join((project.folder / f"{name}0.log").read_text() for name in order[2:])
    assert all(json.loads(line)["message"] for line in logs.splitlines())
    assert not any(secret in logs + scrape.text for secret in SECRETS.values())
