import shutil

from harness import ROOT

from evalfleet.pipeline.simulator.scenario import load_models


def failures(project, target):
    failed = {
        trial["case_id"]: {
            name for name, score in trial["scores"].items() if score["status"] in ("fail", "error")
        }
        for trial in project.trials()
        if trial["target"] == target and trial["status"] != "pass"
    }
    return {case: names - {"close"} for case, names in failed.items()}  # that one is advisory


def test_tickets_needs_no_model_and_runs_no_tool(project, simulator):
    shutil.copytree(ROOT / "examples/tickets", project.folder, dirs_exist_ok=True)
    (project.folder / "orders.json").unlink()
    finished = project.run()
    assert finished.code == 0, finished.err
    assert finished.json["targets"]["candidate"]["passed"] == 8
    assert failures(project, "current") == {
        "no-order": {"from_the_mail", "every_request"},
        "two-requests": {"linked", "every_request"},
        "three-requests": {"linked", "every_request"},
        "stove": {"linked", "every_request"},
    }
    assert not simulator.calls
    assert not (project.folder / "filed.jsonl").exists()


def test_rag_tells_a_bad_search_from_a_bad_answer(project, simulator):
    shutil.copytree(ROOT / "examples/rag", project.folder, dirs_exist_ok=True)
    simulator.models = load_models(project.folder / "simulator.yaml", {"latency_ms": 0})
    finished = project.run()
    assert finished.code == 0, finished.err
    assert failures(project, "help_desk") == {
        "postage": {"found", "focused", "ranked", "enough"},
        "torn-tent": {"faithful", "figures"},
    }
