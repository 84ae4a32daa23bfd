"""A new scorer is one source file."""

import json
import os
import shutil
import subprocess
import sys

from harness import ROOT

CHECK = '''
from ..scorer import Check
from ...schemas.trial import Score

class Shouts(Check):
    kind = "shouts"
    marks: int = 1
    """How many it takes."""

    def check(self, output, expected):
        return Score.of(output.text.count("!") >= self.marks, "counted")
'''
METRIC = """
from ...schemas.trial import Score
from .forms import mark_form
from .judged import Judged
from .question import Question

class Warmth(Judged):
    kind = "warmth"

    def question(self, case, output):
        grade = lambda answer: Score.of(answer.score == 2, answer.reason, answer.score / 2)
        return Question("Is it warm?", {"output": output.text}, mark_form((0, 1, 2)), grade)
"""
PROGRAM = """
import json, evalfleet
result = evalfleet.run("suite.yaml")
from evalfleet.pipeline.suites.json_schema import suite_schema
print(json.dumps([result.status, next(result.trials())["scores"], suite_schema()["$defs"]]))
"""


def test_a_check_and_a_judged_metric_are_one_file_each(project):
    package = project.folder / "source/evalfleet"
    shutil.copytree(ROOT / "api", package)
    for layer in ("schemas", "workers", "pipeline"):
        shutil.copytree(ROOT / layer, package / layer)
    (package / "workers/checks/shouts.py").write_text(CHECK)
    (package / "workers/judges/warmth.py").write_text(METRIC)
    project.suite(
        [{"input": "Hi", "answer": "Hello!!"}],
        targets={"logged": {"recorded": "answer"}},
        judges={"cheap": "openai:judge"},
        scorers={"loud": {"type": "shouts", "marks": 2}, "warm": {"type": "warmth"}},
    )
    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment)
    status, scores, schema = json.loads(printed)
    assert (status, scores["loud"]["reason"], scores["warm"]["tier"]) == ("passed", "counted", "cheap")
    assert schema["Shouts"]["properties"]["marks"]["description"] == "How many it takes."
    assert schema["Warmth"]["properties"]["type"] == {"const": "warmth"}
