import pytest
from harness import finish
from playwright.sync_api import expect
from reporting import MARKUP, answers, mixed_cases, run, run_with_markup

from evalfleet.pipeline.store.labels import Labels
from evalfleet.pipeline.store.store import Store
from evalfleet.schemas.run import Progress

TOKEN = "a-token-for-these-tests"


@pytest.fixture(autouse=True)
def runs_in_their_own_process(project):
    """A run needs the main thread's event loop, which Playwright holds."""
    project.run = lambda: finish(project.start("run", "suite.yaml", "--json"))


def report(project):
    assert project.cli("report", "--out", "report.html").code == 0
    return (project.folder / "report.html").as_uri()


@pytest.fixture(params=["file", "served"])
def address(request, project, serve):
    return lambda: report(project) if request.param == "file" else serve() + "/runs/latest"


def listed(page):
    return page.locator(".case:visible .name b")


def test_verdict_filters_and_an_open_case(project, page, address):
    run(project, mixed_cases())
    page.goto(address())
    expect(page.locator("h1")).to_contain_text("Failed")
    for part in (".match", "#gates", "#worst"):
        expect(page.locator(part)).to_be_in_viewport()
    expect(page.locator(".match .big")).to_have_text(["95.0%", "92.5%", "-2.5 points"])
    expect(page.locator(".differences svg circle").first).to_be_visible()

    page.locator(".chip", has_text="Regressed").click()
    expect(listed(page)).to_have_text(["c0", "c1"])
    page.get_by_label("Tag", exact=True).select_option("two words")
    expect(listed(page)).to_have_text(["c1"])
    page.reload()  # the filter is in the address
    expect(listed(page)).to_have_text(["c1"])
    page.get_by_label("Tag", exact=True).select_option("")
    page.locator(".chip", has_text="All").click()
    page.keyboard.press("/")
    page.keyboard.type('überall "NO')
    expect(listed(page)).to_have_text(["c1"])
    page.get_by_label("Search text").fill("question 0")
    expect(listed(page)).to_have_text(["c0"])

    for key in ("Escape", "j", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".case[open] del")).to_have_text("yes")
    expect(page.locator(".case[open] ins")).to_have_text("no")
    expect(page.locator(".case[open] .reason")).to_have_text(['contains "yes"', 'lacks "yes"'])

    page.locator("#worst a", has_text="c1").click()
    expect(page.locator("#case-1 .body")).to_be_visible()


def test_text_stays_text_and_fits_a_phone(project, page, address):
    run_with_markup(project)
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(address())
    page.locator(".case summary").first.click()
    expect(page.locator(".case[open] .output").last).to_contain_text(MARKUP.partition("\x1b")[0])
    assert (page.locator("#planted").count(), page.locator("script").count()) == (0, 1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_repeats_trace_and_extracted_answer(project, page):
    project.write(
        "agent.py",
        "from itertools import count\ntries = count()\n"
        "def reply(question):\n"
        "    call = {'id': 'a', 'type': 'function', 'function': {'name': 'add', 'arguments': '[3, 4]'}}\n"
        "    return [{'role': 'assistant', 'tool_calls': [call]},\n"
        "            {'role': 'tool', 'tool_call_id': 'a', 'content': 'seven'},\n"
        "            {'role': 'assistant', 'content': 'A: 7' if next(tries) else 'A: 8'}]\n",
    )
    scorers = {"total": {"type": "number", "pattern": "A: (.+)"}}
    run(
        project,
        [answers(0, expected="7")],
        targets={"agent": {"python": "agent.py:reply"}},
        scorers=scorers,
        repeats=3,
    )
    page.goto(report(project) + "#show=flaky")
    expect(page.locator(".case:visible .marks")).to_have_text("2/3 pass")
    page.locator(".case > summary").click()
    expect(page.locator(".side > .scores .pair .text")).to_have_text(["8", "7"])
    page.locator(".side > .trace summary").click()
    expect(page.locator(".side > .trace .text")).to_have_text(["[3, 4]", "seven", "A: 8"])


def test_sign_in_history_compare_and_paging(project, page, serve, monkeypatch):
    for field in ("old", "new"):
        run(project, mixed_cases(), targets={"bot": {"recorded": field}}, datasets={"golden": "cases.jsonl"})
    monkeypatch.setattr("evalfleet.pipeline.web.pages.SEARCH_S", 60)  # however busy the machine is
    page.goto(serve(TOKEN))
    page.keyboard.type(TOKEN + "\n")
    expect(page.locator(".trend circle")).to_have_count(2)
    page.get_by_role("button", name="Compare").click()
    expect(page.locator(".match .big")).to_have_text(["95.0%", "92.5%", "-2.5 points"])
    expect(listed(page)).to_have_count(25)
    monkeypatch.setattr("evalfleet.pipeline.web.pages.SEARCH_S", 0)  # as if the run were huge
    page.locator("#more").click()
    expect(listed(page)).to_have_text([f"c{n}" for n in range(40)], timeout=30_000)


def test_live_progress_ends_in_the_verdict(project, page, serve):
    run(project, mixed_cases())
    store = Store()
    latest = store.find()
    summary = store.summary(latest)
    with store.lease(latest):
        store.update(latest, phase="running", summary=None, progress=Progress(total=40, done=3))
        page.goto(serve() + "/runs/latest")
        expect(page.locator("#live")).to_contain_text("3 of 40 cases")
        store.update(latest, progress=Progress(total=40, done=17))
        expect(page.locator("#live")).to_contain_text("17 of 40 cases")
        store.update(latest, phase="finished", summary=summary)
    expect(page.locator("h1")).to_contain_text("Failed")


def test_blind_labels_by_keyboard_feed_calibration(project, simulator, page, serve):
    simulator.script = lambda call: call.verdict(passes=True)
    run(
        project,
        [answers(n) for n in range(3)],
        targets={"secretbot": {"recorded": "new"}},
        judges={"cheap": "openai:cheap"},
        scorers={"quality": {"type": "rubric", "criteria": {"right": "It is right."}}},
    )
    page.goto(serve() + "/runs/latest")
    page.get_by_role("link", name="Label", exact=True).click()
    page.get_by_label("Your name").fill("Tester")
    page.keyboard.press("Enter")
    for heading, keys in (
        ("Item 1 of 3", "p"),
        ("Item 2 of 3", "b"),
        ("Item 1 of 3", ["n", "o", "f", "f", "Escape", "f"]),
        ("Item 2 of 3", "s"),
        ("Item 3 of 3", "p"),
    ):
        expect(page.locator("h1")).to_have_text(heading)
        page.wait_for_load_state()
        expect(page.locator("#criteria")).to_contain_text("It is right.")
        assert "secretbot" not in page.content() + page.url
        for key in keys:
            page.keyboard.press(key)
    expect(page.locator("main")).to_contain_text("You labelled 2 of 3")
    given = [(one.labels["tester"], one.notes) for one in Labels(Store().db).of_suite("test").values()]
    assert sorted(given) == [("fail", {"tester": "off"}), ("pass", {})]
    judge = finish(project.start("calibrate", "--json")).json["scorers"][0]["judges"][0]
    assert (judge["items"], judge["agreed"]) == (2, 1)
