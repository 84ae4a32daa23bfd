"""A worker does only what its own settings allow, and secrets stay where they are."""

import base64
import json
import pickle
import subprocess

import pytest
from harness import Fleet, numbered_cases, wait_until
from servers import RedisServer

from evalfleet.pipeline.simulator import Simulator
from evalfleet.workers.fleet import link
from evalfleet.workers.permissions import endpoint_setting

CHECK = "from os import getenv\n\ndef check(output, case):\n    return True\n"


def test_a_suite_cannot_send_a_key_or_run_code_that_the_worker_does_not_allow(project, fleet, simulator):
    project.write("allowed/checks.py", CHECK)
    with Simulator(record=True) as other:
        url = f"{other.url}/v1"
        options = ("--allow-endpoint", f"{url}=TEAM_KEY", "--allow-code", project.folder / "allowed")
        fleet.add_worker(*options, env={"TEAM_KEY": "team-secret", "PAYROLL_KEY": "payroll-secret"})
        wait_until(lambda: fleet.status()["workers"])

        def refusal(**keys):
            project.suite(numbered_cases(2), **keys)
            stopped = fleet.run("--wait", 0.5)
            assert stopped.code == 3
            return stopped.json["stop_reason"]

        def scored_by(function):
            return {"own": {"type": "python", "function": function}}

        assert "--allow-endpoint" in refusal(models={"openai:bot": {"base_url": f"{other.url}/v2"}})
        assert "--allow-endpoint" in refusal(models={"openai:bot": {"api_key_env": "PAYROLL_KEY"}})
        for variable in ("PAYROLL_KEY", "OPENAI_API_KEY"):
            assert "--allow-endpoint" in refusal(
                models={"openai:bot": {"base_url": url, "api_key_env": variable}}
            )
        project.write("outside.py", CHECK)
        assert "--allow-code" in refusal(scorers=scored_by(f"{project.folder}/outside.py:check"))
        project.write("checks.py", CHECK)
        assert "may not run" in refusal(scorers=scored_by("checks.py:getenv"))
        project.write("checks.py", CHECK + "# edited\n")
        assert "not the version" in refusal(scorers=scored_by("checks.py:check"))
        assert other.calls == simulator.calls == []

        project.write("checks.py", CHECK)
        allowed = {"openai:bot": {"base_url": url, "api_key_env": "TEAM_KEY"}}
        project.suite(numbered_cases(2), models=allowed, scorers=scored_by("checks.py:check"))
        assert fleet.run().code == 0
        assert all("Bearer team-secret" in call.headers.values() for call in other.calls) and other.calls


@pytest.mark.parametrize(
    "url", ["http://app/ask", "http://app/ask?mode=HOME", "http://app/ask?a=1&v=2024-02"]
)
def test_an_allowed_endpoint_may_have_a_query(url):
    assert endpoint_setting(url) == (url, None)
    assert endpoint_setting(f"{url}=KEY") == (url, "KEY")


class _Tripwire:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_worker_takes_json_only_and_only_from_its_own_version(project, fleet, monkeypatch):
    project.suite(numbered_cases(2))
    fleet.add_worker()
    (worker,) = wait_until(lambda: fleet.status()["workers"])
    queue = link.queue_key(worker["id"])
    pickled = {
        "body": base64.b64encode(pickle.dumps(_Tripwire(project.folder / "tripped"))).decode(),
        "content-type": "application/x-python-serialize",
        "content-encoding": "binary",
        "headers": {"task": "evalfleet.shard", "id": "1"},
        "properties": {"body_encoding": "base64", "delivery_tag": "1", "delivery_info": {}},
    }
    fleet.redis.client.lpush(queue, json.dumps(pickled))

    assert fleet.run().code == 0
    assert not (project.folder / "tripped").exists()

    monkeypatch.setattr(link, "code_version", lambda: "9.9.9+other")
    stopped = fleet.run("--wait", 1)
    assert stopped.code == 3 and "not 9.9.9+other" in stopped.json["stop_reason"]


@pytest.fixture
def certificate(tmp_path):
    files = tmp_path / "redis.crt", tmp_path / "redis.key"
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", *subject]
    subprocess.run([*command, "-out", files[0], "-keyout", files[1]], check=True, capture_output=True)
    return files


def test_redis_with_a_password_and_tls_and_no_secret_anywhere(project, certificate, monkeypatch):
    secrets = [b"hunter2-of-redis", b"sk-only-the-worker-knows"]
    project.suite(numbered_cases(5))
    with RedisServer(project.folder, password=secrets[0].decode(), certificate=certificate) as redis:
        fleet = Fleet(project, redis)
        fleet.add_worker(env={"OPENAI_API_KEY": secrets[1].decode(), "CELERY_BROKER_URL": "memory://"})

        finished = fleet.run()
        wrong_password = project.run("--redis", redis.url.replace("hunter2", "hunter3"))
        unknown_signer = project.run("--redis", redis.url.partition("?")[0])
        seen = [redis.contents(), *(repr(run).encode() for run in (finished, wrong_password, unknown_signer))]

    assert (finished.code, wrong_password.code, unknown_signer.code) == (0, 2, 2)
    assert "CERTIFICATE" in unknown_signer.err and "hunter3" not in wrong_password.err
    wait_until(lambda: "cannot be reached" in fleet.logs[0].read_text())
    seen += [path.read_bytes() for path in project.folder.rglob("*") if path.is_file()]
    assert not [secret for secret in secrets for place in seen if secret in place]


def test_celery_verifies_the_certificate_too():
    import ssl

    from evalfleet.workers.fleet.celery_app import make_app

    options = make_app(link.Link("rediss://127.0.0.1:1/0")).connection_for_write().ssl
    assert (options["ssl_cert_reqs"], options["ssl_check_hostname"]) == (ssl.CERT_REQUIRED, True)


@pytest.mark.parametrize(
    "url", ["127.0.0.1:6379", "redis://:pass/word9@127.0.0.1:1", "redis://:word9@127.0.0.1:x"]
)
def test_a_malformed_url_is_refused_without_being_repeated(project, url):
    project.suite(numbered_cases(1))
    refused = project.run("--redis", url)
    assert refused.code == 2 and "word9" not in refused.err
    assert project.cli("runs", "--json").json == []
