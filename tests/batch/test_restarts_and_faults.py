import signal

import pytest
from batching import judged_suite, live, plain_suite, sizes, total, verdicts
from harness import finish, wait_until

from evalfleet.pipeline.batch.courier import Courier
from evalfleet.pipeline.batch.openai_api import OpenAIBatches
from evalfleet.pipeline.simulator import Answer, Behaviour
from evalfleet.pipeline.store.batches import Batches
from evalfleet.pipeline.store.store import Store
from evalfleet.schemas.errors import RunStopped
from evalfleet.workers.providers.failures import Unavailable

SLOW = Behaviour(batch_s=80_000)


def waiting_for():
    store = Store()
    run = next(store.history(), None)
    store.close()
    return run.progress.waiting_for if run and run.progress else ""


def start_and_wait(project, model):
    process = project.start("run", "suite.yaml", "--batch", "--no-cache", "--json")
    wait_until(lambda: f"{model}: 0 of 6 calls done" in (said := waiting_for()) and "confirmed" not in said)
    return process


def stop_at(monkeypatch, owner, method):
    """The run ends just before this step, the first time that it gets there."""
    original = getattr(owner, method)

    def stop(*arguments, **options):
        monkeypatch.setattr(owner, method, original)
        raise OSError("the power went")

    monkeypatch.setattr(owner, method, stop)


def one_of_six(answer):
    return lambda call: answer if call.batched and "word3." in call.text else None


def test_a_run_killed_while_pending_gives_the_live_results_at_half_the_cost(project, simulator):
    judged_suite(project, "openai", "anthropic", judges={"cheap": "anthropic:cheap"}, models={
        name: {"price": {"input": 1, "output": 5}} for name in ("openai:bot", "anthropic:cheap")
    })  # fmt: skip
    asked = project.run("--no-cache").json
    expected = verdicts(project)
    simulator.calls.clear()
    simulator.models = {"bot": SLOW, "cheap": SLOW}

    first = start_and_wait(project, "openai:bot")
    first.kill()
    first.wait()
    simulator.models["bot"] = Behaviour()
    second = project.start("resume")
    wait_until(lambda: "a batch of anthropic:cheap" in waiting_for() and len(simulator.batches) == 2)
    second.kill()
    second.wait()
    simulator.models["cheap"] = Behaviour()
    finished = project.cli("resume", "--json")

    assert (finished.code, verdicts(project)) == (0, expected)
    assert (sizes(simulator), live(simulator), simulator.kept) == ([6, 6], [], [])
    assert finished.json["usage"]["calls"] == 12
    assert finished.json["usage"]["cost_usd"] == pytest.approx(asked["usage"]["cost_usd"] / 2)


def test_ctrl_c_leaves_the_batch_and_going_live_keeps_what_it_finished(project, simulator, monkeypatch):
    simulator.models["bot"] = SLOW
    plain_suite(project, "openai")
    process = start_and_wait(project, "openai:bot")
    process.send_signal(signal.SIGINT)
    stopped = finish(process)
    assert (stopped.code, stopped.json["targets"]["bot"]["errored"]) == (3, 6)
    assert "6 calls are out in batches" in stopped.err
    assert not simulator.batches[0].cancelling

    with monkeypatch.context() as changed:
        changed.setenv("OPENAI_BASE_URL", f"{simulator.url}/other")
        assert "has a batch pending at" in project.cli("resume").err

    simulator.script = one_of_six(Answer(fault="hang"))
    simulator.models["bot"] = Behaviour()
    assert project.cli("resume", "--no-batch").code == 0
    assert [call.question for call in live(simulator)] == ["say word3."]
    assert (simulator.batches[0].ending, total(simulator, "repeated")) == ("cancelled", 0)


def test_cancel_reaches_the_provider(project, simulator):
    simulator.models["bot"] = SLOW
    plain_suite(project, "openai")
    process = start_and_wait(project, "openai:bot")
    project.cli("cancel")
    assert (finish(process).code, simulator.batches[0].cancelling) == (3, True)


@pytest.mark.parametrize(
    ("owner", "step"),
    [
        (Batches, "identify"),
        (Batches, "add_replies"),
        (Batches, "release"),
        (Courier, "_tidy"),
        (Batches, "close"),
    ],
)
def test_a_stop_at_any_step_submits_once_and_counts_once(
    project, simulator, monkeypatch, vendor, owner, step
):
    simulator.script = lambda call: Answer(call.question, usage=(1000, 0))
    plain_suite(project, vendor)
    stop_at(monkeypatch, owner, step)
    assert "the power went" in project.run("--batch").err
    finished = project.cli("resume", "--json")
    assert (finished.code, finished.json["usage"]["cost_usd"]) == (0, pytest.approx(3))
    assert (sizes(simulator), live(simulator), simulator.kept) == ([6], [], [])


@pytest.mark.parametrize("fault", ["disconnect", "server_error", "html"])
def test_a_submission_with_no_answer_is_found_again(project, simulator, vendor, fault):
    simulator.models["bot"] = Behaviour(batch_s=0.2)
    simulator.on_batch = lambda batch: fault
    plain_suite(project, vendor)
    assert project.run("--batch").code == 0
    assert (sizes(simulator), live(simulator), simulator.kept) == ([6], [], [])


def test_a_submission_that_never_arrived_is_made_again(project, simulator, monkeypatch):
    original = OpenAIBatches._json

    async def lose_first(self, method, path, **arguments):
        monkeypatch.setattr(OpenAIBatches, "_json", original)
        raise Unavailable("the connection failed")

    monkeypatch.setattr(OpenAIBatches, "_json", lose_first)
    plain_suite(project, "openai")
    assert project.run("--batch").code == 0
    assert (sizes(simulator), live(simulator), simulator.kept) == ([6], [], [])


def test_a_lookalike_batch_of_someone_else_is_left_alone(project, simulator, monkeypatch):
    from anthropic import Anthropic

    from evalfleet.pipeline.batch.anthropic_api import AnthropicBatches

    params = {"model": "theirs", "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]}
    with Anthropic() as client:
        theirs = client.messages.batches.create(
            requests=[{"custom_id": f"n-{n}", "params": params} for n in range(6)]
        )
        plain_suite(project, "anthropic")
        stop_at(monkeypatch, AnthropicBatches, "submit")
        assert project.run("--batch").code == 3
        assert project.cli("resume").code == 0
        assert [item.result.type for item in client.messages.batches.results(theirs.id)] == ["succeeded"] * 6
    assert (simulator.ledger["bot"]["batched"], live(simulator), simulator.kept) == (6, [], [theirs.id])


@pytest.mark.parametrize(
    ("answer", "behaviour", "ending"),
    [
        (Answer(fault="server_error"), Behaviour(), "completed"),
        (Answer(body={}), Behaviour(), "completed"),
        (Answer(fault="hang"), Behaviour(batch_expiry_s=0.1), "expired"),
    ],
)
def test_of_shuffled_results_only_the_failed_one_goes_live(
    project, simulator, vendor, answer, behaviour, ending
):
    simulator.models["bot"] = behaviour
    simulator.script = lambda call: one_of_six(answer)(call) or Answer(call.question, usage=(1000, 0))
    plain_suite(project, vendor)
    finished = project.run("--batch")
    (batch,) = simulator.batches
    assert [name for name, _ in batch.results()] != list(batch.requests)
    assert (finished.code, batch.ending, simulator.kept) == (0, ending, [])
    assert [call.question for call in live(simulator)] == ["say word3."]
    assert finished.json["usage"]["cost_usd"] == pytest.approx(5 * 0.5 + 1)


def test_at_the_deadline_all_that_is_left_goes_live(project, simulator, monkeypatch, vendor):
    monkeypatch.setattr(
        "evalfleet.pipeline.batch.transport.Batched._overdue",
        property(lambda self: self._deadline_at is not None and bool(simulator.batches)),
    )
    simulator.script = one_of_six(Answer(fault="hang"))
    judged_suite(project, vendor, vendor, judges={"cheap": f"{vendor}:cheap"}, models={})
    assert project.run("--batch-deadline", 1).code == 0
    assert sorted(call.model for call in live(simulator)) == ["bot"] + ["cheap"] * 6
    assert ([batch.ending for batch in simulator.batches], simulator.kept) == (["cancelled"], [])


def test_the_deadline_outlasts_a_restart(project, simulator, monkeypatch):
    simulator.models["bot"] = SLOW
    plain_suite(project, "openai")
    stop_at(monkeypatch, Courier, "submit_next")
    assert project.run("--batch-deadline", 0.5 / 3600).code in (0, 3)
    assert (project.cli("resume").code, len(live(simulator))) == (0, 6)


def test_an_endpoint_with_no_batch_api_goes_live_and_says_so(project, simulator, vendor, caplog):
    simulator.models["bot"] = Behaviour(batch_api=False)
    plain_suite(project, vendor)
    assert project.run("--batch").code == 0
    assert (len(live(simulator)), simulator.kept) == (6, [])
    assert "takes no batch" in caplog.text


def test_a_refused_key_stops_the_run_with_its_calls_unsent(project, simulator, monkeypatch):
    async def refuse(*_):
        raise RunStopped("the key was refused")

    plain_suite(project, "openai")
    with monkeypatch.context() as changed:
        changed.setattr(OpenAIBatches, "submit", refuse)
        assert project.run("--batch").json["stop_reason"] == "the key was refused"
    assert (project.cli("resume").code, sizes(simulator), live(simulator)) == (0, [6], [])
