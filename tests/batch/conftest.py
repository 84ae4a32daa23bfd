import pytest


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch, quick_retries):
    monkeypatch.setattr("evalfleet.pipeline.batch.transport.SHORTEST_POLL_S", 0.01)
    monkeypatch.setattr("evalfleet.pipeline.batch.courier.LANDING_S", 0.05)


@pytest.fixture(params=["openai", "anthropic"])
def vendor(request):
    return request.param
