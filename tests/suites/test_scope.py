"""Which scorers see a case, and what their scores do to its trial."""

LOGGED = {"logged": {"recorded": "answer"}}


def has(text, **options):
    return {"type": "contains", "value": text, **options}


def outcomes(project, cases, scorers, **keys):
    project.suite(cases, targets=LOGGED, scorers=scorers, **keys)
    assert project.run().code != 2
    return [
        (trial["status"], *(score["status"] for score in trial["scores"].values()))
        for trial in project.trials()
    ]


def test_datasets_and_tags_must_both_match(project):
    cases = [{"id": "tagged", "answer": "a", "tags": ["x"]}, {"id": "plain", "answer": "a"}]
    scorers = {"all": has("a"), "some": has("b", datasets=["two"], tags=["x", "y"])}
    assert outcomes(project, cases, scorers, datasets={"one": "cases.jsonl", "two": "cases.jsonl"}) == [
        ("pass", "pass", "skipped"),
        ("pass", "pass", "skipped"),
        ("fail", "pass", "fail"),
        ("pass", "pass", "skipped"),
    ]


def test_a_case_out_of_scope_needs_no_value(project):
    cases = [{"answer": "a", "expected": "a", "tags": ["known"]}, {"answer": "b"}]
    scorers = {"all": {"type": "length", "max": 5}, "same": {"type": "equals", "tags": ["known"]}}
    assert outcomes(project, cases, scorers) == [("pass", "pass", "pass"), ("pass", "pass", "skipped")]


def test_a_case_adds_and_replaces_scorers_for_itself_alone(project):
    cases = [
        {"id": 1, "answer": "b", "scorers": {"main": has("b")}},
        {"id": 2, "answer": "a", "scorers": {"extra": has("z")}},
        {"id": 3, "answer": "b"},
    ]
    assert outcomes(project, cases, {"main": has("a")}) == [
        ("pass", "pass"),
        ("fail", "pass", "fail"),
        ("fail", "fail"),
    ]


def test_an_advisory_score_neither_fails_nor_passes_a_trial(project):
    cases = [{"answer": "a", "tags": ["x"]}, {"answer": "b"}]
    scorers = {"main": has("a", tags=["x"]), "hint": has("b", advisory=True)}
    assert outcomes(project, cases, scorers) == [("pass", "pass", "fail"), ("error", "skipped", "pass")]


def test_requires_skips_down_a_chain_whatever_the_order_written(project):
    scorers = {"c": has("c", requires=["b"]), "b": has("b", requires=["a"]), "a": has("a")}
    assert outcomes(project, [{"answer": answer} for answer in ("abc", "ac", "bc")], scorers) == [
        ("pass", "pass", "pass", "pass"),
        ("fail", "skipped", "fail", "pass"),
        ("fail", "skipped", "skipped", "fail"),
    ]


def test_requiring_a_score_that_errored_is_an_error(project):
    scorers = {"quick": {"type": "latency", "max_s": 1, "advisory": True}, "a": has("a", requires=["quick"])}
    assert outcomes(project, [{"answer": "a"}], scorers) == [("error", "error", "error")]
