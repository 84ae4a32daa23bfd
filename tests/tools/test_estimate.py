from harness import numbered_cases

from evalfleet.pipeline.simulator import Answer

TOOL = "from pathlib import Path\n\ndef look():\n    Path('ran').touch()\n    return 'seen'\n"


def test_check_runs_no_tool_even_where_a_cached_reply_calls_one(project, simulator):
    simulator.script = lambda call: (
        None if "seen" in str(call.body) else Answer(tool_calls=[{"name": "look", "arguments": {}}])
    )
    project.write("tools.py", TOOL)
    project.suite(
        numbered_cases(1),
        targets={"bot": {"model": "openai:bot", "tools": {"look": {"function": "tools.py:look"}}}},
    )
    project.run()
    (project.folder / "ran").unlink()

    assert project.cli("check", "suite.yaml").code == 0
    assert not (project.folder / "ran").exists()


def test_check_counts_embeddings(project, simulator):
    project.suite(
        numbered_cases(3), scorers={"near": {"type": "similarity", "model": "openai:text-embedding-3-small"}}
    )

    parts = project.cli("check", "suite.yaml", "--json").json["usage"]["parts"]

    assert {part["role"]: part["calls"] for part in parts} == {"target": 3, "embedding": 3}
    assert not simulator.calls


def test_check_counts_a_judge_inside_a_weighted_group(project):
    members = {"short": {"type": "length", "max": 9}, "good": {"type": "rubric"}}
    project.suite(
        numbered_cases(3),
        judges={"cheap": "openai:judge"},
        scorers={"both": {"type": "weighted", "scorers": members}},
    )

    assert project.cli("check", "suite.yaml", "--json").json["usage"]["calls"] == 6
