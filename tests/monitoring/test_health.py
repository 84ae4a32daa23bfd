import json
import signal
import socket

from harness import numbered_cases, wait_until
from scraping import Scrape, fetch
from servers import free_port


def test_a_worker_is_ready_only_in_touch_with_redis_and_logs_json(fleet):
    port, project = free_port(), fleet.project
    worker = fleet.add_worker("--health-port", port, env={"EVALFLEET_LOG_FORMAT": "json"})

    def status(path):
        return fetch(f"http://127.0.0.1:{port}/{path}")[0]

    wait_until(lambda: status("readyz") == 200)
    with socket.create_connection(("127.0.0.1", port)):  # a client that never speaks
        assert (status("healthz"), status("other")) == (200, 404)
    taken = project.cli("worker", "--redis", fleet.url, "--health-port", port)
    assert taken.code == 2 and "--health-port" in taken.err

    project.suite(numbered_cases(1000), models={"openai:bot": {"rpm": 600}})
    run = fleet.start_run()
    wait_until(lambda: any(Scrape.of(project, "--redis", fleet.url).values("limiter_use_ratio")))
    scrape = Scrape.of(project, "--redis", fleet.url)
    scrape.lint()
    assert (scrape.total("workers"), scrape.total("limiter_limit", kind="requests")) == (1, 600)
    assert 0 < scrape.total("queue_depth") <= 1000
    run.terminate()
    run.wait()

    fleet.redis.kill()
    scrape = Scrape.of(project, "--redis", fleet.url)
    assert (scrape.total("redis_up"), scrape.values("workers"), scrape.total("runs_total")) == (0, [], 1)
    wait_until(lambda: status("readyz") == 503)
    assert status("healthz") == 200
    fleet.redis.start()
    wait_until(lambda: status("readyz") == 200)
    worker.send_signal(signal.SIGTERM)
    assert worker.wait(60) == 0
    lines = [json.loads(line) for line in fleet.logs[0].read_text().splitlines()]
    assert {line["level"] for line in lines} == {"info", "warning"}


def test_an_unknown_log_format_is_refused(fleet, monkeypatch):
    monkeypatch.setenv("EVALFLEET_LOG_FORMAT", "xml")
    refused = fleet.project.cli("worker", "--redis", fleet.url)
    assert refused.code == 2 and "text or json" in refused.err


def test_the_server_is_alive_but_not_ready_without_its_store(project):
    port = free_port()
    project.start("serve", "--port", port)
    wait_until(lambda: fetch(f"http://127.0.0.1:{port}/readyz")[0] == 200)
    for file in (project.folder / ".evalfleet").glob("runs.db*"):
        file.unlink()
    project.write(".evalfleet/runs.db", "not a database" * 100)
    assert [fetch(f"http://127.0.0.1:{port}/{path}")[0] for path in ("healthz", "readyz")] == [200, 503]
