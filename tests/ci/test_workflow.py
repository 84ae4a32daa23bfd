"""Runs the workflow's shell steps for real. GitHub's API and its actions are stood in for."""

import json
import os
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml
from harness import EVALFLEET, ROOT, numbered_cases

WORKFLOW = yaml.safe_load((ROOT / "deploy/github-workflow.yml").read_text())
STEPS = {step["name"]: step for job in WORKFLOW["jobs"].values() for step in job["steps"] if "run" in step}
BOT = {"login": "github-actions[bot]"}


class Api(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        query = parse_qs(url.query)
        if url.path == "/repos/shop/app/actions/artifacts" and query["name"] == ["evalfleet-baseline"]:
            return self.answer({"artifacts": self.server.artifacts})
        if url.path != "/repos/shop/app/issues/7/comments":
            return self.send_error(404)
        start = (int(query["page"][0]) - 1) * 100
        return self.answer(self.server.comments[start : start + 100])

    def do_POST(self):
        self.server.comments.append({"id": len(self.server.comments), "user": BOT} | self.body())
        self.answer({})

    def do_PATCH(self):
        self.server.comments[int(self.path.removeprefix("/repos/shop/app/issues/comments/"))] |= self.body()
        self.answer({})

    def body(self):
        return json.loads(self.rfile.read(int(self.headers["content-length"])))

    def answer(self, value):
        self.send_response(200 if self.headers["authorization"] == "Bearer token" else 401)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def log_message(self, *_): ...


@pytest.fixture
def github():
    with HTTPServer(("127.0.0.1", 0), Api) as server:
        server.artifacts, server.comments = [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


class Job:
    def __init__(self, project, github, name, event="pull_request"):
        self.temp, self.outputs = project.folder / name, {}
        self.temp.mkdir()
        self.env = WORKFLOW["env"] | {
            "SUITE": "suite.yaml",
            "PATH": f"{Path(EVALFLEET).parent}:{os.environ['PATH']}",
            "RUNNER_TEMP": str(self.temp),
            "GITHUB_OUTPUT": str(self.temp / "output"),
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
            "GITHUB_API_URL": f"http://127.0.0.1:{github.server_port}",
            "GITHUB_REPOSITORY": "shop/app",
            "GITHUB_EVENT_NAME": event,
        }

    def step(self, name, **overrides):
        context = {
            "github.token": "token",
            "github.event.repository.default_branch": "main",
            "github.event.pull_request.number": "7",
            "runner.temp": str(self.temp),
            "secrets.OPENAI_API_KEY": os.environ["OPENAI_API_KEY"],
            "secrets.ANTHROPIC_API_KEY": "",
            "steps.run.outputs.verdict": self.outputs.get("verdict", ""),
        }
        own = {
            key: re.sub(r"\$\{\{ (\S+) \}\}", lambda found: context[found[1]], value)
            for key, value in STEPS[name].get("env", {}).items()
        }
        (output := self.temp / "output").write_text("")
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[name]["run"]]
        done = subprocess.run(
            command, env=os.environ | self.env | own | overrides, capture_output=True, text=True
        )
        self.outputs |= dict(line.split("=") for line in output.read_text().splitlines())
        return done

    def evaluate(self):
        done = self.step("Run the suite")
        assert done.returncode == 0, done.stderr
        verdict = self.step("Verdict")
        return self.outputs["verdict"], verdict.returncode


def test_no_expression_reaches_a_shell_and_only_the_comment_job_can_write():
    assert not [name for name, step in STEPS.items() if "${{" in step["run"]]
    assert set(WORKFLOW[True]) == {"pull_request", "push"}  # YAML reads `on` as true
    assert set(WORKFLOW["jobs"]["evaluate"]["permissions"].values()) == {"read"}
    assert "checkout" not in str(WORKFLOW["jobs"]["comment"])


def test_the_baseline_is_the_newest_from_this_repositorys_main_branch(project, github):
    def artifact(run, branch="main", repository=1, expired=False):
        origin = {"id": run, "head_branch": branch, "head_repository_id": repository, "repository_id": 1}
        return {"expired": expired, "created_at": f"2027-01-0{run}T00:00:00Z", "workflow_run": origin}

    job, name = Job(project, github, "job"), "Find the main branch's run"
    github.artifacts += [artifact(3, "feature"), artifact(4, repository=2), artifact(5, expired=True)]
    assert "No baseline" in job.step(name).stdout
    assert job.outputs == {"run": ""}
    github.artifacts += [artifact(1), artifact(2)]
    job.step(name)
    assert job.outputs == {"run": "2"}
    assert job.step(name, TOKEN="wrong").returncode != 0


def test_the_source_must_be_filled_in_and_is_what_gets_installed(project, github):
    job = Job(project, github, "job")
    project.write("bin/python", '#!/bin/sh\nprintf "%s|" "$@"').chmod(0o755)
    job.env["PATH"] = f"{project.folder}/bin:{job.env['PATH']}"
    assert job.step("Install").returncode == 2
    installed = job.step("Install", EVALFLEET_SOURCE="git+file:///evalfleet@v1").stdout
    assert installed == "-m|pip|install|evalfleet @ git+file:///evalfleet@v1|"


def test_from_the_first_push_to_a_regression(project, github, simulator):
    def pull_request(name):
        job = Job(project, github, name)
        (job.temp / "baseline").mkdir()
        shutil.copy(main.temp / "run.jsonl", job.temp / "baseline")
        shutil.copytree(main.temp / "home/cache", job.temp / "home/cache")
        verdict = job.evaluate()
        assert "saved" not in job.outputs
        assert job.step("Update the comment").returncode == 0
        assert len(github.comments) == 121
        assert github.comments[-1]["body"] == "<!-- evalfleet -->\n" + (job.temp / "summary").read_text()
        return verdict

    github.comments += [
        {"id": n, "user": {"login": "someone"}, "body": "<!-- evalfleet -->"} for n in range(120)
    ]
    project.suite(numbered_cases(10), gates=[{"no_regression": True}])
    main = Job(project, github, "main", "push")
    assert (main.evaluate(), main.outputs["saved"]) == (("undecided", 3), "true")
    assert pull_request("same") == ("passed", 0)
    assert len(simulator.calls) == 10

    hostile = '$(touch ran) `touch ran` "; touch ran'
    cases = [case | {"answer": hostile} for case in numbered_cases(10)]
    project.suite(cases, targets={"bot": {"recorded": "answer"}}, gates=[{"no_regression": True}])
    assert pull_request("worse") == ("failed", 1)
    assert "touch ran" in github.comments[-1]["body"]
    assert not Path("ran").exists()

    project.write("suite.yaml", "nonsense")
    assert pull_request("broken") == ("broken", 2)


def test_a_run_full_of_errors_is_not_saved(project, github):
    project.suite(numbered_cases(2, answer=None), targets={"bot": {"recorded": "answer"}})
    job = Job(project, github, "main", "push")
    assert (job.evaluate(), job.outputs.get("saved")) == (("undecided", 3), None)


def test_with_no_report_the_comment_loses_its_old_verdict(project, github):
    github.comments.append({"id": 0, "user": BOT, "body": "<!-- evalfleet -->\nPassed"})
    assert Job(project, github, "job").step("Update the comment").returncode == 0
    assert ["could not run" in comment["body"] for comment in github.comments] == [True]
