"""SDK calls made by a second process."""

import os
import resource
import signal
import ssl
import subprocess
import sys
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest
from harness import finish, numbered_cases, wait_until

from evalfleet.pipeline.simulator import Answer, Behaviour
from evalfleet.workers.relay import launch

pytestmark = pytest.mark.usefixtures("quick_retries")


@pytest.fixture
def relayed(monkeypatch):
    monkeypatch.setattr("evalfleet.pipeline.scheduler.embedded._WORTH_A_RELAY", 0)
    monkeypatch.setattr("evalfleet.workers.providers.model.is_loaded", lambda vendor: False)


def relays(pid=None):
    children = psutil.Process(pid).children()
    return [child for child in children if any("relay.server" in word for word in child.cmdline())]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("model", ["openai:bot", "anthropic:bot"])
def test_each_kind_of_failure_keeps_its_meaning(project, simulator, relayed, model):
    once = [
        *(Answer(fault=fault) for fault in ("overloaded", "disconnect", "html", "hang")),
        Answer(status=429, headers={"retry-after-ms": "20"}),
        Answer(status=400, body={"error": {"message": "too long"}}),
    ]
    asked, seen = Counter(), []

    def script(call):
        seen.extend(relays())
        asked[call.text] += 1
        return once[int(call.text[-2])] if asked[call.text] == 1 else None

    simulator.script = script
    project.suite(numbered_cases(6), targets={"bot": {"model": model}}, models={model: {"timeout_s": 1.5}})

    assert project.run().code == 3
    trials = project.trials()
    assert [(trial["status"], trial["attempts"]) for trial in trials[:5]] == [("pass", 2)] * 5
    assert "HTTP 400" in trials[5]["error"] and asked["say word5."] == 1
    assert len(set(seen)) == 1 and not relays()


def test_a_refused_key_stops_the_run_and_is_not_quoted(project, simulator, relayed):
    key = os.environ["OPENAI_API_KEY"]
    simulator.script = lambda call: Answer(status=401, body={"error": {"message": f"{key} is wrong"}})
    project.suite(numbered_cases(3))

    done = project.run()
    assert done.code == 3 and "the key was refused" in done.json["stop_reason"]
    assert key not in done.out


def test_a_relay_that_dies_is_replaced_and_nothing_is_lost(project, simulator, relayed):
    def script(call):
        if len(simulator.calls) == 3:
            relays()[0].kill()

    simulator.script = script
    project.suite(numbered_cases(10))

    assert project.run().json["targets"]["bot"]["passed"] == 10
    assert max(trial["attempts"] for trial in project.trials()) > 1


@pytest.mark.parametrize("python", ["/bin/sh", "/no/such/python"])
def test_a_relay_that_cannot_start_stops_the_run(project, relayed, monkeypatch, python):
    monkeypatch.setattr(sys, "executable", python)
    project.suite(numbered_cases(3))

    done = project.run()
    assert done.code == 3 and "the process that calls openai" in done.json["stop_reason"]


def test_a_replacement_s_start_is_not_a_call_s_latency(project, simulator, relayed, monkeypatch):
    def script(call):
        if len(simulator.calls) == 1:
            slow = project.write("slow/sitecustomize.py", "import time; time.sleep(1)")
            monkeypatch.setitem(
                launch._SETTINGS, "PYTHONPATH", f"{slow.parent}:{launch._SETTINGS['PYTHONPATH']}"
            )
            relays()[0].kill()

    simulator.script = script
    project.suite(numbered_cases(3), scorers={"quick": {"type": "latency", "max_s": 1}})

    assert project.run("--concurrency", 1).json["targets"]["bot"]["passed"] == 3


def test_ctrl_c_ends_a_run_whose_relay_is_stuck_in_its_import(project):
    stuck = project.write("stuck/openai.py", "import time; time.sleep(600)")
    project.suite(numbered_cases(1))
    run = project.start("run", "suite.yaml", env={"PYTHONPATH": str(stuck.parent)})
    wait_until(lambda: (project.folder / ".evalfleet/cache").exists())
    (relay,) = relays(run.pid)
    for number in (signal.SIGINT, signal.SIGTERM):  # the second does not wait
        run.send_signal(number)

    assert run.wait(20) == 3 and has_ended(relay)


def test_a_shell_s_low_limit_on_open_files_costs_no_call(project, simulator):
    simulator.models["*"] = Behaviour(latency_ms=300, rpm=1_000_000)
    project.suite(numbered_cases(150))
    limits = (40, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    run = project.start(
        "run", "suite.yaml", "--json", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    )

    usage = finish(run).json["usage"]
    assert (usage["calls"], usage["retries"]) == (150, 0)


def test_sys_path_may_hold_a_path_object():
    code = "import pathlib, sys; sys.path.append(pathlib.Path()); import evalfleet.workers.relay.launch"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_command_s_relay_sees_a_key_that_the_user_s_code_sets_and_none_of_their_modules(project, simulator):
    project.write("checks.py", "import os\nos.environ['LATE_KEY'] = 'late'\ndef fine(*_): return True\n")
    project.write("openai.py", "raise SystemExit")
    project.suite(
        numbered_cases(2),
        models={"openai:bot": {"api_key_env": "LATE_KEY"}},
        scorers={"fine": {"type": "python", "function": "checks.py:fine"}},
    )

    run = project.start("run", "suite.yaml")
    assert run.wait() == 0, run.stderr.read()
    assert {call.headers["authorization"] for call in simulator.calls} == {"Bearer late"}


def test_ctrl_c_leaves_the_relay_s_calls_their_time(project, simulator):
    simulator.models["*"] = Behaviour(latency_ms=700)
    project.suite(numbered_cases(1))
    run = project.start("run", "suite.yaml")
    wait_until(lambda: simulator.calls)
    os.killpg(run.pid, signal.SIGINT)
    run.wait()

    assert [(trial["status"], trial["attempts"]) for trial in project.trials()] == [("pass", 1)]


def test_a_relay_ends_with_a_run_that_is_killed(project, simulator):
    simulator.models["*"] = Behaviour(faults={"hang": 1})
    project.suite(numbered_cases(1))
    run = project.start("run", "suite.yaml")
    wait_until(lambda: simulator.calls)
    (relay,) = relays(run.pid)
    run.kill()

    assert wait_until(lambda: has_ended(relay))


def test_a_mock_of_the_sdk_is_not_bypassed_in_a_large_run(project, simulator, monkeypatch):
    async def refuse(*arguments, **options):
        raise RuntimeError("mocked")

    monkeypatch.setattr("evalfleet.pipeline.scheduler.embedded._WORTH_A_RELAY", 0)
    monkeypatch.setattr("openai.AsyncOpenAI.post", refuse)
    project.suite(numbered_cases(1))
    project.run()

    assert "mocked" in project.trials()[0]["error"] and not simulator.calls


@pytest.fixture
def tls_server(tmp_path):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"choices": [{"message": {"content": "word0."}}]}')

    pem = tmp_path / "own.pem"
    options = "-x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", "req", *options.split(), "-keyout", tmp_path / "own.key", "-out", pem]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem, tmp_path / "own.key")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"https://127.0.0.1:{server.server_port}", str(pem)
        server.shutdown()


def test_a_relay_trusts_the_certificates_that_the_user_does(project, relayed, tls_server, monkeypatch):
    url, certificate = tls_server
    project.suite(numbered_cases(1), models={"openai:bot": {"base_url": url, "retries": 0}})

    assert project.run().code == 3 and "certificate" in project.trials()[0]["error"].lower()
    monkeypatch.setenv("SSL_CERT_FILE", certificate)
    assert project.run().code == 0
