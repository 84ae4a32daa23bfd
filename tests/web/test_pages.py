import re
import signal
from contextlib import closing
from html import unescape

import httpx2
import pytest
from harness import wait_until
from reporting import answers, mixed_cases, run

from evalfleet.pipeline.store.store import Store

TOKEN = "a-token-for-these-tests"
BOT = {"bot": {"recorded": "new"}}


def get(url, **options):
    return httpx2.get(url, trust_env=False, **options)


def post(url, **options):
    return httpx2.post(url, trust_env=False, **options)


def test_the_command_serves_until_it_is_stopped(project):
    server = project.start("serve", "--port", 0)
    address = re.search(r"http://\S+", server.stderr.readline())[0]
    reply = get(address)
    assert "No runs yet" in reply.text
    assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
    assert get(address + "/metrics").status_code == 200
    taken = project.cli("serve", "--port", address.rpartition(":")[2])
    assert taken.code == 2 and "--port" in taken.err
    server.send_signal(signal.SIGTERM)
    assert server.wait(30) == 0


@pytest.mark.parametrize(("host", "token"), [("0.0.0.0", ""), ("", " "), ("::", ""), ("127.0.0.1", "short")])
def test_beyond_loopback_needs_a_real_token(host, token):
    from evalfleet.pipeline.web.guard import Guard
    from evalfleet.schemas.errors import InputError

    with pytest.raises(InputError, match="EVALFLEET_TOKEN"):
        Guard(host, token)


def test_the_token_guards_all_but_the_probes(serve):
    address = serve(TOKEN + "\n")
    for path in ("/", "/metrics", "/runs/latest/cases"):
        for offered in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": f"evalfleet={TOKEN}"}):
            assert get(address + path, headers=offered).status_code == 401
    assert get(address + "/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200
    assert [get(address + path).status_code for path in ("/healthz", "/readyz")] == [200, 200]
    assert post(address + "/login", data={"token": "wrong é"}).status_code == 403
    for wanted, sent_to in (
        ("/runs/x?show=failed", "/runs/x?show=failed"),
        ("//other.test", "/"),
        ("/\\other.test", "/"),
    ):
        reply = post(address + "/login", params={"next": wanted}, data={"token": TOKEN})
        assert reply.headers["Location"] == sent_to
    assert "HttpOnly" in reply.headers["Set-Cookie"] and TOKEN not in reply.headers["Set-Cookie"]


def test_other_sites_can_link_here_and_nothing_more(project, serve):
    run(project, mixed_cases())
    address = serve()
    for host, status in (
        ("other.test", 403),
        ("localhost.other.test", 403),
        ("localhost:1", 200),
        ("[::1]", 200),
    ):
        assert get(address, headers={"Host": host}).status_code == status
    for kind, status in (("document", 200), ("script", 403), ("iframe", 403)):
        assert (
            get(address, headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": kind}).status_code
            == status
        )
    for headers, status in (
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"}, 403),
        ({"Origin": address}, 303),
    ):
        assert (
            post(address + "/runs/latest/label/start", data={"person": "a"}, headers=headers).status_code
            == status
        )


def test_bad_addresses_get_a_reason(project, serve):
    run(project, mixed_cases())
    address = serve()
    for path, status, reason in (
        ("/runs/nothing", 404, "runs match"),
        ("/runs/latest/cases/40", 404, "only 40 cases"),
        ("/runs/latest/cases?start=-1", 400, "whole number"),
        ("/runs/latest?show=regresed", 400, "did you mean"),
        ("/runs/latest/against/latest", 400, "the same run"),
    ):
        reply = get(address + path)
        assert (reply.status_code, reason in reply.text) == (status, True), path


@pytest.mark.parametrize("seconds", [0, 60])
def test_paging_meets_every_match_once(project, serve, monkeypatch, seconds):
    monkeypatch.setattr("evalfleet.pipeline.web.pages.SEARCH_S", seconds)
    run(project, [answers(n, new="no" if n % 9 == 0 else "yes") for n in range(330)])
    address, link, seen = serve(), "/runs/latest/cases?show=regressed&q=QUESTION", []
    with httpx2.Client(trust_env=False) as client:
        while link:
            text = client.get(address + link).text
            seen += map(int, re.findall(r'id="case-(\d+)"', text))
            link = (more := re.search(r'id="more" class="button" href="(.*?)"', text)) and unescape(more[1])
    assert seen == list(range(0, 330, 9))


def compared(address, old, new):
    url = f"{address}/runs/{new['run_id']}/against/{old['run_id']}"
    wait_until(lambda: get(url).status_code != 202)
    return " ".join(re.sub("<.*?>", "", get(url).text.partition("<main>")[2]).split())


def test_a_comparison_gives_the_figures_of_the_command(project, serve):
    cases = mixed_cases()
    old = run(project, cases[:-2], targets={"bot": {"recorded": "old"}})
    cases[5]["input"] = "edited"
    new = run(project, cases[:0:-1], targets=BOT)
    whole = project.cli("compare", old["run_id"], "--json").json["comparisons"][0]
    text = compared(serve(), old, new)
    assert (whole["cases"], whole["improved"], whole["regressed"]) == (36, 1, 1)
    assert "{:+.1f} to {:+.1f}".format(*(100 * end for end in whole["interval"])) in text
    assert "1 improved, 1 regressed" in text and "2 cases added, 1 removed, 1 edited" in text


def test_a_changed_scorer_is_left_out_and_no_judge_is_called(project, simulator, serve):
    asked = []
    simulator.script = lambda call: asked.append(call) or call.verdict(passes="Lenient" in call.text)

    def judged(criterion, **others):
        scorers = {"quality": {"type": "rubric", "criteria": {"right": criterion}}} | others
        return run(project, mixed_cases(), targets=BOT, judges={"cheap": "openai:cheap"}, scorers=scorers)

    others = {
        "mentions": {"type": "contains"},
        "later": {"type": "length", "max": 1, "requires": ["quality"]},
    }
    old, new, alone = judged("Lenient.", **others), judged("Strict.", **others), judged("Stricter.")
    address, calls = serve(), len(asked)
    text = compared(address, old, new)
    assert "alike: later, quality." in text and "0 improved, 0 regressed" in text
    assert f"evalfleet compare {old['run_id']} {alone['run_id']}" in compared(address, old, alone)
    assert len(asked) == calls > 0


def test_a_comparison_counts_only_what_changed_between_the_runs(project, serve):
    old, new = run(project, mixed_cases()), run(project, mixed_cases())
    text = compared(serve(), old, new)
    assert text.count("0 improved, 0 regressed, p = 1.") == 2 and "Regressed 0" in text


def test_a_run_that_never_finished_a_case_can_be_compared(project, serve):
    old, new = (run(project, mixed_cases()[-3:], targets=BOT) for _ in range(2))
    with closing(Store()) as store:
        last = (store.find(new["run_id"]).key, 2)
        store.db.execute("DELETE FROM trials WHERE run = ? AND position = ?", last)
        store.db.execute(
            "UPDATE outcomes SET revision = 0, outcome = NULL WHERE run = ? AND position = ?", last
        )
    assert "1 cases with errors are left out" in compared(serve(), old, new)
