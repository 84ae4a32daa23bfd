import json
import re

import pytest

from evalfleet.pipeline.simulator import Answer, Behaviour

JUDGED = ("faithfulness", "answer_relevancy", "context_precision", "context_recall")
SIMILARITY = {"type": "similarity", "model": "openai:text-embedding-3-small"}
CHUNKS = [{"id": n, "text": f"Chunk {n}: returns take 30 days."} for n in range(1, 6)]
CASE = {"id": "c", "input": "How long?", "expected": "30 days.", "context": CHUNKS, "out": "30 days."}


@pytest.fixture
def scores(project):
    def run(*kinds, judge="openai:judge", settings=None, **fields):
        project.suite(
            [{name: value for name, value in (CASE | fields).items() if value is not None}],
            targets={"logged": {"recorded": "out"}},
            judges={"cheap": judge},
            scorers={
                kind: (SIMILARITY if kind == "similarity" else {"type": kind, **(settings or {})})
                for kind in kinds
            },
        )
        finished = project.run()
        assert finished.code != 2, finished.err
        return [project.trials()[0]["scores"][kind] for kind in kinds]

    return run


def reading_judge(call):
    """Takes each number in the text under test as a claim, and looks for it in the context."""
    sections = {
        name: text for name, _, text in re.findall(r"<(\w+)-(\w+)>\n(.*?)\n</\1-\2>", call.question, re.S)
    }
    source = re.search(r"Split the (\w+) into", call.text)[1]
    assert sections.keys() == {"input", "context", source}
    claims = [
        {
            "claim": days,
            "reason": "",
            "verdict": "supported" if days in sections["context"] else "contradicted",
        }
        for days in re.findall(r"\d+(?: days|日)", sections[source])
    ]
    return {"claims": claims, "confidence": "high"}


def test_a_wrong_answer_fails_generation_and_not_retrieval(simulator, scores):
    simulator.script = reading_judge
    faithful, recall = scores("faithfulness", "context_recall", out="90 days, not 30 days.")
    assert (faithful["status"], faithful["value"], recall["status"]) == ("fail", 0.5, "pass")
    assert '"90 days" is contradicted' in faithful["reason"]


def test_a_wrong_chunk_fails_retrieval_and_not_generation(simulator, scores):
    simulator.script = reading_judge
    got = scores("faithfulness", "context_recall", out="90 days.", context="It takes 90 days.")
    assert [score["status"] for score in got] == ["pass", "fail"]


@pytest.mark.parametrize("out", ["返品は30日以内です。", "返品は30日以内です"])
def test_japanese_is_scored(simulator, scores, out):
    simulator.script = reading_judge
    [got] = scores("faithfulness", out=out, context=[{"id": "返品", "text": "30日以内"}])
    assert (got["status"], got["value"]) == ("pass", 1)


@pytest.mark.parametrize("judge", ["openai:judge", "anthropic:judge"])
def test_four_metrics_on_five_chunks_take_four_calls(simulator, scores, judge):
    assert [score["value"] for score in scores(*JUDGED, judge=judge)] == [1] * 4
    assert len(simulator.calls) == 4
    scores(*JUDGED, judge=judge, out="A month.")
    assert len(simulator.calls) == 6  # the retrieval verdicts hold for any answer


def chunks(*useful):
    return {
        "chunks": [
            {"number": n, "reason": "", "verdict": "yes" if u else "no"} for n, u in enumerate(useful, 1)
        ]
    }


CLAIM = {"claim": "x", "reason": "", "verdict": "supported"}
STATEMENTS = [{"statement": "x", "relevant": word} for word in ("yes", "yes", "yes", "no")]


@pytest.mark.parametrize(
    ("kind", "reply", "status", "value"),
    [
        ("faithfulness", {"claims": []}, "skipped", None),
        ("faithfulness", {"claims": [CLAIM, CLAIM, {"claim": "x", "reason": ""}]}, "error", None),
        ("context_recall", {"claims": []}, "skipped", None),
        ("context_precision", chunks(1, 1, 0, 0, 0), "pass", 1),
        ("context_precision", chunks(1, 0, 1, 0, 0), "pass", (1 + 2 / 3) / 2),
        ("context_precision", {"chunks": chunks(0, 0, 0, 1, 1)["chunks"][::-1]}, "fail", (1 / 4 + 2 / 5) / 2),
        ("context_precision", chunks(0, 0, 0, 0, 0), "fail", 0),
        ("context_precision", chunks(1, 1), "error", None),
        ("answer_relevancy", {"statements": STATEMENTS}, "pass", 0.75),
        ("answer_relevancy", {"statements": STATEMENTS, "answers": "partly"}, "fail", 0.375),
        ("answer_relevancy", {"statements": [], "answers": "no"}, "fail", 0),
        ("answer_relevancy", {"statements": []}, "skipped", None),
    ],
)
def test_arithmetic(simulator, scores, kind, reply, status, value):
    simulator.script = lambda call: call.verdict() | reply
    [got] = scores(kind)
    assert (got["status"], got["value"]) == (status, pytest.approx(value))
    assert got["reason"]


def test_nothing_to_judge_costs_nothing_and_never_passes(simulator, scores):
    def statuses(*kinds, **fields):
        return [score["status"] for score in scores(*kinds, **fields)]

    assert statuses(*JUDGED, "similarity", out="", context=[]) == ["skipped", "fail", "fail", "fail", "fail"]
    assert statuses("faithfulness", "context_precision", context=None) == ["error", "error"]
    assert not simulator.calls


@pytest.mark.parametrize(
    ("fields", "values"),
    [
        ({"expected_context_ids": [1, "2", 9]}, [2 / 5, 2 / 3]),
        ({"expected_context_ids": "2, 3", "settings": {"k": 2}}, [1 / 2, 1 / 2]),
        ({"expected_context_ids": [1], "context": CHUNKS[:1] * 3 + CHUNKS[1:2]}, [1 / 2, 1]),
        ({"expected_context_ids": [1], "context": []}, [0, 0]),
        ({"expected_context_ids": [1], "context": ["no id"]}, [None, None]),
    ],
)
def test_precision_and_recall_by_id(simulator, scores, fields, values):
    assert [score["value"] for score in scores("id_precision", "id_recall", **fields)] == pytest.approx(
        values
    )
    assert not simulator.calls


@pytest.mark.parametrize(
    ("vectors", "status", "value"),
    [
        ([[3, 4], [8, 6]], "pass", 0.96),
        ([[1, 0], [1, 1]], "fail", 0.5**0.5),
        ([[1, 0], [-1, 0]], "fail", 0),
        ([[0, 0], [1, 0]], "error", None),
        ([[1, 0]], "error", None),
        ([[1], [1, 0]], "error", None),
    ],
)
def test_similarity_is_the_cosine(simulator, scores, quick_retries, vectors, status, value):
    simulator.script = lambda call: Answer(json.dumps(vectors))
    [got] = scores("similarity")
    assert (got["status"], got["value"]) == (status, pytest.approx(value, abs=1e-6))


def test_embeddings_take_the_common_path(project, simulator, quick_retries):
    simulator.models = {"*": Behaviour(faults={"server_error": 0.5}, seed=1)}
    cases = [CASE | {"id": out, "out": out} for out in ("30 days.", "Ask the weather desk.")]
    project.suite(cases, targets={"logged": {"recorded": "out"}}, scorers={"close": SIMILARITY})
    first, second = project.run().json["usage"], project.run().json["usage"]
    ledger = simulator.ledger["text-embedding-3-small"]
    assert [trial["status"] for trial in project.trials()] == ["pass", "fail"]
    assert ledger["server_error"] > 0
    assert (first["calls"], second["calls"], second["cached"]) == (2, 0, 2)
    assert first["cost_usd"] == pytest.approx(ledger["input_tokens"] * 0.02 / 1e6)
