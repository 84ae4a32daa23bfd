import pytest
from harness import numbered_cases

from evalfleet.pipeline.simulator import Answer

pytestmark = pytest.mark.parametrize("api", ["openai", "openai-responses", "anthropic"])
PRICE = {"input": 10, "output": 100, "cache_read": 1, "cache_write": 20}


def one_case(project, api, models=None, **target):
    name = f"{api}:bot"
    project.suite(numbered_cases(1), targets={"bot": {"model": name, **target}}, models={name: models or {}})


def test_only_what_the_user_set_is_sent(project, simulator, api):
    one_case(project, api)
    assert project.run().code == 0
    needed = {
        "openai": {"messages"},
        "openai-responses": {"input", "store"},
        "anthropic": {"messages", "max_tokens"},
    }
    assert simulator.calls[0].body.keys() == {"model"} | needed[api]


def test_scorers_see_only_the_answer_after_thinking(project, simulator, api):
    simulator.script = lambda call: Answer(
        "<think>word0.</think>No." if api == "openai" else "No.", thinking="word0."
    )
    one_case(project, api)
    assert project.run().code == 1
    assert project.trials()[0]["output"] == "No."


def test_no_text_at_the_cap_is_marked_as_cut_off(project, simulator, api):
    simulator.script = lambda call: Answer("", thinking="Hmm", finish="length")
    one_case(project, api)
    project.run()
    [trial] = project.trials()
    assert (trial["status"], trial["output"], trial["finish"]) == ("fail", "", "length")


def test_cached_input_is_counted_once_at_its_own_rate(project, simulator, api):
    usage, total, millionths = (
        ((5, 0, 1000, 200), 1205, 5050) if api == "anthropic" else ((200, 0, 800), 1000, 2800)
    )
    simulator.script = lambda call: Answer("word0.", usage=usage)
    one_case(project, api, {"price": PRICE})
    first, second = project.run().json["usage"], project.run().json["usage"]
    assert (first["input_tokens"], first["cost_usd"]) == (total, pytest.approx(millionths / 1e6))
    assert (second["calls"], second["cost_usd"], second["saved_usd"]) == (0, 0, first["cost_usd"])


def test_an_unknown_price_is_not_zero(project, api):
    one_case(project, api)
    assert project.run().json["usage"]["cost_usd"] is None
    assert "unknown" in project.cli("run", "suite.yaml", "--no-cache").out


def test_tools_params_and_url_miss_the_cache_but_keys_and_order_hit(project, simulator, monkeypatch, api):
    def calls(models=None, **target):
        one_case(project, api, models, **target)
        return project.run().json["usage"]["calls"]

    a, b = {"description": "Finds.", "result": 1}, {"result": 2}
    params = {"max_tokens": 50, "metadata": {"user_id": "u"}}
    assert calls() == calls(params=params) == calls(params=params | {"max_tokens": 51}) == 1
    assert calls(params=params, tools={"a": a, "b": b}) == 1
    assert calls(params=params, tools={"a": a | {"description": "Seeks."}, "b": b}) == 1
    vendor = api.partition("-")[0].upper()
    assert (
        calls({"base_url": simulator.environment[f"{vendor}_BASE_URL"].replace("127.0.0.1", "localhost")})
        == 1
    )
    monkeypatch.setenv(f"{vendor}_API_KEY", "another-key")
    assert calls(tools={"b": b, "a": dict(reversed(a.items()))}, params=dict(reversed(params.items()))) == 0


def test_tool_calls_and_images_in_a_case_reach_every_api(project, simulator, api):
    call = {"id": "x1", "type": "function", "function": {"name": "find", "arguments": '{"q": "needle"}'}}
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,PIXELS"}}
    history = [
        {"role": "user", "content": [{"type": "text", "text": "Look."}, image]},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "x1", "content": "haystack"},
        {"role": "user", "content": "So?"},
    ]
    project.suite([{"input": history, "expected": "So?"}], targets={"bot": {"model": f"{api}:bot"}})
    assert project.run().code == 0
    sent = str(simulator.calls[0].body)
    form = {"openai": "tool_call_id", "openai-responses": "function_call_output", "anthropic": "tool_use_id"}[
        api
    ]
    assert all(part in sent for part in ("PIXELS", "needle", "haystack", form))
