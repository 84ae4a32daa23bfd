import base64
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from harness import numbered_cases
from scraping import Scrape


@pytest.fixture
def finished(project):
    project.suite(numbered_cases(2), targets={"bot": {"recorded": "input"}})
    assert project.run().code == 0
    return project


@pytest.fixture
def gateway():
    class Handler(BaseHTTPRequestHandler):
        def do_PUT(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            server.pushes.append((self.path, self.headers["Authorization"], body))
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pushes, server.status = [], 200
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_textfile(finished):
    assert finished.cli("metrics", "--textfile", "evals.prom").code == 0
    assert Scrape((finished.folder / "evals.prom").read_text()).total("suite_pass_rate_ratio") == 1


def test_a_push_logs_in_and_a_refusal_shows_no_password(finished, gateway):
    arguments = ("metrics", "--push", f"http://ci:p%40ss@127.0.0.1:{gateway.server_port}", "--job", "pr")
    assert finished.cli(*arguments).code == 0
    ((path, login, body),) = gateway.pushes
    assert (path, login) == ("/metrics/job/pr", "Basic " + base64.b64encode(b"ci:p@ss").decode())
    assert Scrape(body).total("trials_total") == 2
    gateway.status = 500
    refused = finished.cli(*arguments)
    assert refused.code == 3
    assert "did not take" in refused.err and "p%40ss" not in refused.err


@pytest.mark.parametrize(
    ("option", "value", "advice"),
    [
        ("--textfile", "evals.txt", "*.prom"),
        ("--textfile", "nowhere/evals.prom", "no folder"),
        ("--push", "127.0.0.1", "http[s]://"),
        ("--push", "http://127.0.0.1:port", "http[s]://"),
    ],
)
def test_mistakes(finished, option, value, advice):
    refused = finished.cli("metrics", option, value)
    assert refused.code == 2 and advice in refused.err


def test_an_empty_store_replaces_nothing(project):
    project.write("evals.prom", "as it was")
    project.cli("metrics")
    assert project.cli("metrics", "--textfile", "evals.prom").code == 2
    assert (project.folder / "evals.prom").read_text() == "as it was"
