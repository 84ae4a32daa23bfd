import os

import pytest
from harness import Fleet, Project
from servers import RedisServer

from evalfleet.pipeline.simulator import Simulator


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    """No test may reach a real provider or fleet through the developer's own settings."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "EVALFLEET_")):
            monkeypatch.delenv(name)


@pytest.fixture
def simulator(clean_environment, monkeypatch):
    with Simulator(record=True) as running:
        for name, value in running.environment.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture
def project(tmp_path, simulator, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EVALFLEET_HOME", str(tmp_path / ".evalfleet"))
    with Project(tmp_path) as folder:
        yield folder


@pytest.fixture
def redis_server(tmp_path):
    with RedisServer(tmp_path) as server:
        yield server


@pytest.fixture
def fleet(project, redis_server):
    return Fleet(project, redis_server)


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("evalfleet.workers.calls.retries.FIRST_BACKOFF_S", 0.001)
    monkeypatch.setattr("evalfleet.workers.calls.retries.LONGEST_BACKOFF_S", 0.005)
