"""Runs for the tests of reports and pages."""

MARKUP = (
    '</div></script><img id="planted" src="data:,"><script>document.title="ran"</script>]]><!-- {{ 7*7 }}'
    " @someone #12 [link](http://localhost/) www.localhost.test :tada: **bold** `` ` | \\| \x1b[31m\x00\n\n# title"
)


def answers(n, old="yes", new="yes", **fields):
    texts = {"old": f"The answer is {old} today.", "new": f"The answer is {new} today."}
    return {"id": f"c{n}", "input": f"question {n}", "expected": "yes", **texts, **fields}


def mixed_cases(count=40):
    """c0 and c1 regress, c2 improves, c3 fails on both sides, and the rest pass."""
    eventful = [
        answers(0, new="no", tags=["billing"]),
        answers(1, new='Überall "no"', tags=["two words"]),
        answers(2, old="no", tags=["billing"]),
        answers(3, old="no", new="no"),
    ]
    return eventful + [answers(n) for n in range(4, count)]


def run(project, cases, *options, **keys):
    targets = {"before": {"recorded": "old"}, "after": {"recorded": "new"}}
    project.suite(cases, **{"targets": targets} | keys)
    return project.run(*options).json


def run_with_markup(project):
    """The user's text in every place that takes it. Names may not hold an @."""
    name = MARKUP.replace("@", "").replace("{{ 7*7 }}", "").replace("\x00", "")
    cases = [
        answers(n, new=MARKUP, id=f"{n}{MARKUP}", input=MARKUP, tags=[MARKUP] * (n < 7)) for n in range(9)
    ]
    return run(
        project,
        cases,
        name=MARKUP,
        goal=MARKUP,
        datasets={name: "cases.jsonl"},
        targets={f"old{name}": {"recorded": "old"}, f"new{name}": {"recorded": "new"}},
        scorers={name: {"type": "contains"}},
        gates=[{"no_regression": True}, {"tag": MARKUP, "min_pass_rate": 1}],
    )
