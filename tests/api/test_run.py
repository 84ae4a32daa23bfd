import asyncio
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from pathlib import Path

import pytest
from harness import numbered_cases, wait_until

import evalfleet
from evalfleet.workers.calls.cache import DiskCache
from evalfleet.workers.calls.gateway import Gateway
from evalfleet.workers.limiter.ledger import LocalLedger
from evalfleet.workers.providers.pool import shared_connection


def suite(count=3, **keys):
    return {
        "datasets": {"golden": numbered_cases(count)},
        "targets": {"bot": {"model": "openai:bot"}},
        "scorers": {"mentions": {"type": "contains"}},
    } | keys


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


def test_importing_the_package_or_tool_loads_only_the_standard_library():
    code = "import sys; old = set(sys.modules); from evalfleet import tool; print(*set(sys.modules) - old)"
    assert {name.partition(".")[0] for name in python(code).split()} - sys.stdlib_module_names == {
        "evalfleet"
    }


def test_every_public_name_exists_and_no_other():
    assert [getattr(evalfleet, name).__name__ for name in dir(evalfleet)] == evalfleet.__all__
    assert not hasattr(evalfleet, "runn")


def test_a_path_and_a_dict_give_what_the_command_gives_and_print_nothing(project, capfd):
    project.suite([*numbered_cases(3), {"id": "odd", "input": "a", "expected": "zzz"}])
    handlers = list(map(signal.getsignal, (signal.SIGINT, signal.SIGTERM)))
    by_path = evalfleet.run("suite.yaml")
    by_dict = evalfleet.run(suite(datasets={"golden": Path("cases.jsonl")}))
    assert capfd.readouterr() == ("", "")
    assert handlers == list(map(signal.getsignal, (signal.SIGINT, signal.SIGTERM)))
    expected = project.run().json["targets"]
    for result in (by_path, by_dict):
        assert (result.status, bool(result)) == ("failed", False)
        assert result.summary.model_dump(mode="json")["targets"] == expected
        assert list(result.trials()) == project.trials(result.run_id)


def test_options_narrow_a_run_and_name_its_baseline(project):
    project.write("evals/cases.jsonl", numbered_cases(5))
    given = suite(datasets={"golden": "cases.jsonl"})
    first = evalfleet.run(given, folder="evals", limit=2, repeats=2, home="elsewhere")
    second = evalfleet.run(given, folder="evals", baseline=first, home="elsewhere")
    assert first.summary.targets["bot"].total == 4
    assert (second.summary.baseline.run_id, second.summary.baseline.added) == (first.run_id, 3)
    assert not Path(".evalfleet").exists()


@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [
        ({"scorers": {"x": {"type": "contians"}}}, {}, "did you mean 'contains'"),
        ({"gate": []}, {}, "did you mean 'gates'"),
        ({"datasets": {"golden": [{"input": object()}]}}, {}, "datasets.golden.0: holds what JSON cannot"),
        ({"datasets": {"golden": []}}, {}, "^datasets.golden: holds no case"),
        ({"datasets": {"golden": [{"input": "a"}]}}, {}, "^datasets.golden, case 1: .*'expected'"),
        ({"targets": {"bot": lambda input: input}}, {"redis_url": "never read"}, "workers cannot call"),
        ({}, {"redis_url": "nonsense"}, "^redis_url should be written"),
        ({}, {"budget_usd": 1}, "^budget_usd needs the price"),
        ({}, {"tags": ["gone"]}, "^tags: "),
        ({}, {"targets": ["gone"]}, "^targets: "),
        ({}, {"baseline": 3}, "baseline: should be"),
        ({"scorers": {"x": lambda only: True}}, {}, "should take two arguments"),
        ({"scorers": [lambda a, b: True, lambda a, b: False]}, {}, "two are called"),
        ({}, {"limit": 0}, "limit: should be greater"),
        ({}, {"tags": "urgent"}, "tags: should be a list"),
        ({}, {"repeat": 2}, "did you mean 'repeats'"),
        ({}, {"baseline": "gone.jsonl"}, "no such file"),
    ],
)
def test_mistakes_raise_before_any_call(project, simulator, keys, options, message):
    with pytest.raises(evalfleet.InputError, match=message):
        evalfleet.run(suite(**keys), **options)
    assert not simulator.calls


CHECKS = """
class Short:
    def __init__(self, most=5):
        self.most = most

    def __call__(self, output, case):
        return len(output) <= self.most, f"over {self.most}"

roomy = Short(500)

class Needy(Short):
    def __init__(self, most): ...
"""


def test_scorers_are_functions_or_classes_passed_or_named(project):
    class Loud:
        async def __call__(self, output, case):
            return output.isupper(), "too quiet"

    project.write("checks.py", CHECKS)
    named = {name: {"type": "python", "function": f"checks.py:{name}"} for name in ("Short", "roomy")}
    project.suite(numbered_cases(1), scorers=named)
    half = {"type": "python", "function": lambda output, case: 0.5, "min": 0.4}
    result = evalfleet.run("suite.yaml", scorers={"class": Loud, "instance": Loud(), "half": half})
    (trial,) = result.trials()
    statuses = {name: score["status"] for name, score in trial["scores"].items()}
    assert statuses == {"Short": "fail", "roomy": "pass", "class": "fail", "instance": "fail", "half": "pass"}
    assert trial["scores"]["Short"]["reason"] == "over 5"
    resumed = project.cli("resume")
    assert (resumed.code, "passed from Python" in resumed.err) == (2, True)
    with pytest.raises(evalfleet.InputError, match="give its parameters defaults"):
        evalfleet.score("x", {"type": "python", "function": "checks.py:Needy"})


def test_both_forms_work_inside_a_running_loop(project):
    async def notebook():
        blocking = evalfleet.run(suite()), evalfleet.score("abc", "contains", expected="b")
        awaited = evalfleet.run_async(suite()), evalfleet.score_async("abc", "contains", expected="b")
        return [*blocking, *await asyncio.gather(*awaited)]

    assert [result.passed for result in asyncio.run(notebook())] == [True] * 4


def test_runs_at_once_keep_their_own_scorers_and_connections(project):
    first_is_over = threading.Event()

    def one(number):
        def check(output, case):
            return number == 0 or case["id"] == "c0" or first_is_over.wait(60), f"run {number}"

        result = evalfleet.run(suite(20, scorers=[check]), cache=False, concurrency=2)
        first_is_over.set()
        reasons = {trial["scores"]["check"]["reason"] for trial in result.trials()}
        return result.status, result.summary.usage.calls, result.summary.usage.retries, reasons

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(one, range(4))) == [("passed", 20, 0, {f"run {n}"}) for n in range(4)]


def test_a_gateway_closes_no_connection_that_another_still_uses(tmp_path):
    class Client:
        closed = False

        async def close(self):
            self.closed = True

    async def use(meanwhile):
        first, second = (Gateway(DiskCache(tmp_path), LocalLedger()) for _ in range(2))
        first.lane("model"), second.lane("model")
        client = shared_connection("key", Client)
        await first.close()
        if meanwhile:
            assert await asyncio.to_thread(asyncio.run, use(False)) is not client
        assert not client.closed
        await second.close()
        assert client.closed
        return client

    asyncio.run(use(True))


AGENT = """
from evalfleet import tool

@tool(writes=True)
def {0}(): ...

def reply(input):
    import words
    return words.WORD
"""


def test_projects_with_files_of_the_same_names_take_turns(project):
    for name in ("apple", "pear"):
        project.write(f"{name}/agent.py", AGENT.format(name))
        project.write(f"{name}/words.py", f"WORD = {name!r}")
    for name in ("apple", "pear", "apple"):
        result = evalfleet.run(suite(1, targets={"bot": {"python": "agent.py:reply"}}), folder=name)
        (trial,) = result.trials()
        assert (trial["output"], bool(trial["messages"])) == (name, True)


def test_projects_with_files_of_the_same_names_run_at_once(project):
    def one(name):
        (trial,) = evalfleet.run(
            suite(1, targets={"bot": {"python": "agent.py:reply"}}), folder=name
        ).trials()
        return trial["output"], bool(trial["messages"])

    names = ["apple", "pear", "plum", "fig"]
    for name in names:
        project.write(
            f"{name}/agent.py", "import words" + AGENT.format(name).replace("    import words\n", "")
        )
        project.write(f"{name}/words.py", f"WORD = {name!r}")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(one, names)) == [(name, True) for name in names]


def test_a_file_that_runs_its_own_suite_is_told_so(project):
    project.write(
        "again.py", "import evalfleet\nevalfleet.score('x', {'type': 'python', 'function': 'again.py:f'})"
    )
    with pytest.raises(evalfleet.InputError, match="__main__"):
        evalfleet.score("x", {"type": "python", "function": "again.py:f"})


def test_the_program_gets_its_tools_back_but_a_thread_left_running_does_not(project):
    filed, go, late = [], threading.Event(), []

    @evalfleet.tool(writes=True)
    def file_ticket(who):
        filed.append(who)

    def straggle():
        go.wait(60)
        with pytest.raises(RuntimeError, match="no trial"):
            file_ticket("straggler")

    def agent(input):
        file_ticket("agent")
        late.append(threading.Thread(target=straggle))
        late[0].start()
        return input

    assert evalfleet.run(suite(1, targets={"bot": agent}))
    Context().run(file_ticket, "program")  # other tests run commands in this thread's own context
    go.set()
    late[0].join()
    assert filed == ["program"]


def test_cancelling_stops_the_run_and_keeps_it(project):
    begun = []

    async def agent(input):
        begun.append(input)
        await asyncio.sleep(0.2)
        return input

    async def cancel():
        task = asyncio.create_task(evalfleet.run_async(suite(500, targets={"bot": agent}), concurrency=1))
        await asyncio.to_thread(wait_until, lambda: begun)
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel())
    assert len(begun) < 500
    assert [run["status"] for run in project.cli("runs", "--json").json] == ["incomplete"]
