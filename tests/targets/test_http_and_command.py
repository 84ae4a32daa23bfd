import shlex
import sys

import psutil
import pytest
from harness import numbered_cases, wait_until

from evalfleet.schemas.errors import InputError
from evalfleet.schemas.run import RunSpec
from evalfleet.schemas.suite import Suite
from evalfleet.workers.permissions import Permissions
from evalfleet.workers.plan import Plan

SECRET = "s3cret/value+1"


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv("APP_PASS", SECRET)


def run(project, target, **fields):
    project.suite(numbered_cases(1, **fields), targets={"a": target})
    return project.run()


def on_worker(target, **allowed):
    suite = Suite(name="s", datasets={"d": {"path": "d.jsonl"}}, targets={"a": target})
    return Plan(RunSpec(suite=suite), Permissions(**allowed))


def test_a_templated_request_and_picked_parts(project, app):
    app.replies = [(200, {"data": [{"say": f"word0. {SECRET}"}], "docs": [{"id": 4, "content": "A fact."}]})]
    target = {
        "http": app.url + "/shops/{{ shop }}/chat?shop={{ shop }}",
        "headers": {"Authorization": "Bearer ${APP_PASS}", "X-Shop": "{{ shop }}"},
        "body": {"q": "{{ input }}", "tags": "{{ tags }}"},
        "pick": {"output": "data[0].say", "context": "docs"},
        "version": "1",
    }
    assert run(project, target, shop="a/b?c&${APP_PASS}").code == 0
    [(path, headers, body)] = app.seen
    escaped = "a%2Fb%3Fc%26%24%7BAPP_PASS%7D"
    assert (path, body) == (f"/shops/{escaped}/chat?shop={escaped}", {"q": "say word0.", "tags": []})
    assert (headers["authorization"], headers["x-shop"]) == (f"Bearer {SECRET}", "a/b?c&${APP_PASS}")
    assert project.trials()[0]["context"] == [{"id": "4", "text": "A fact."}]
    assert not any(
        SECRET.encode() in file.read_bytes() for file in project.folder.rglob("*") if file.is_file()
    )


@pytest.mark.parametrize(
    ("reply", "settings", "code", "requests"),
    [
        ((503, ""), {}, 0, 2),
        ((503, ""), {"retries": 0}, 3, 1),
        ((500, SECRET), {}, 3, 1),
        ((401, SECRET), {}, 3, 1),
        ((307, ""), {}, 3, 1),
        ((200, {"error": "word0."}), {}, 3, 1),
        ((200, {"other": "word0."}), {"pick": {"output": "answer"}}, 3, 1),
    ],
)
def test_what_is_retried_and_what_is_an_error(project, app, quick_retries, reply, settings, code, requests):
    app.replies = [reply]
    finished = run(project, {"http": app.url, "query": {"key": "${APP_PASS}"}, **settings})
    assert (finished.code, len(app.seen)) == (code, requests)
    assert SECRET not in finished.out + str(project.trials())


@pytest.mark.parametrize(
    ("path", "settings", "text", "problem"),
    [
        ("{{ text }}", {}, "0", "no template in it"),
        ("/a/{{ text }}/b", {}, "..", "out of the URL's path"),
        ("", {"headers": {"X-Note": "{{ text }}"}}, "a\r\nX-Other: b", "line break"),
        ("", {"headers": {"Host": "{{ text }}"}}, "a", "not a header"),
        ("", {"headers": {"X-Api-Key": SECRET}}, "", "must not hold the secret"),
        ("", {"headers": {"X-Api-Key": "${UNSET_VARIABLE}"}}, "", "UNSET_VARIABLE"),
    ],
)
def test_an_unsafe_request_is_refused_before_any_call(project, app, path, settings, text, problem):
    finished = run(project, {"http": app.url + path, **settings}, text=text)
    assert (finished.code, app.seen) == (2, [])
    assert problem in finished.err and SECRET not in finished.err


def test_a_worker_must_allow_the_url_and_each_variable(app):
    target = {"http": app.url + "/chat/{{ id }}", "headers": {"a": "${ONE}"}, "query": {"b": "${TWO}"}}
    one, two = (app.url + "/chat", "ONE"), (app.url + "/chat", "TWO")
    for endpoints in (set(), {one}, {two}, {one, (app.url, "TWO")}):
        with pytest.raises(InputError, match="--allow-endpoint"):
            on_worker(target, endpoints=endpoints)
    assert on_worker(target, endpoints={one, two}).targets


def test_a_worker_must_allow_the_whole_command():
    with pytest.raises(InputError, match="--allow-command 'cat -u'"):
        on_worker({"command": "cat -u"}, commands={"cat"})
    assert on_worker({"command": ["cat", "-u"]}, commands={"cat  '-u'"}).targets


def program(project, source, **settings):
    project.write("app.py", "import json, os, subprocess, sys, time\n" + source)
    return run(project, {"command": shlex.join([sys.executable, "-S", "app.py"]), **settings})


def test_a_command_speaks_json(project):
    source = """
calls = [{"name": "find", "arguments": {"q": 1}, "result": [2]}]
usage = {"input_tokens": 3, "output_tokens": 4, "cost_usd": 0.5}
print(json.dumps({"output": json.load(sys.stdin)["input"], "tool_calls": calls, "usage": usage}))
"""
    finished = program(project, source)
    assert (finished.code, finished.json["usage"]["cost_usd"]) == (0, 0.5)
    assert project.trials()[0]["messages"][1]["content"] == "[2]"


@pytest.mark.parametrize(
    ("source", "status", "said"),
    [
        ("print('word0.')", "pass", "word0."),
        ("print('word0.'); sys.exit('no database')", "fail", "no database"),
        ("sys.exit(75)", "error", "passing trouble"),
        ("print('log word0.'); print(json.dumps({'output': 'no'}))", "error", "standard error"),
    ],
)
def test_how_a_command_ends(project, source, status, said):
    program(project, source, retries=0)
    [trial] = project.trials()
    assert trial["status"] == status and said in (trial["error"] or trial["crash"] or trial["output"])


@pytest.mark.parametrize(("ending", "code"), [("time.sleep(100)", 3), ("print('word0.')", 0)])
def test_no_child_outlives_the_call(project, ending, code):
    source = (
        f"with open('pid', 'w') as file: file.write(str(subprocess.Popen(['sleep', '100']).pid))\n{ending}"
    )
    assert program(project, source, timeout_s=2 if code else 60).code == code
    pid = int((project.folder / "pid").read_text())

    def ended():
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert wait_until(ended, 10)


@pytest.mark.parametrize("command", ["no-such-program-here", "cat | cat", "echo {{ input }}", "cat 'open"])
def test_a_command_that_cannot_run_is_refused(project, command):
    assert run(project, {"command": command}).code == 2
