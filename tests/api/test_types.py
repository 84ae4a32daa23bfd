import json
import shutil
import subprocess
import sys
from pathlib import Path

import evalfleet

USE = """import evalfleet

def short(output: str, case: dict[str, object]) -> bool: ...

passed: bool = evalfleet.run("suite.yaml", limit=3, scorers=[short]).passed
reason: str = evalfleet.score("x", {"short": short}, expected=1).scores["short"].reason
evalfleet.run("suite.yaml", limit="3")
evalfleet.runn("suite.yaml")
wrong: int = evalfleet.run({}).summary.headline
"""


def test_pyright_follows_the_package_as_it_is_installed(tmp_path):
    for package in (
        evalfleet,
        *(__import__(f"evalfleet.{n}", fromlist=["_"]) for n in ("schemas", "workers", "pipeline")),
    ):
        place = tmp_path.joinpath(*package.__name__.split("."))
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(package.__file__).parent, place, ignore=ignore, dirs_exist_ok=True)
    (tmp_path / "use.py").write_text(USE.replace(": ...", ": return True"))
    command = [
        "-m",
        "pyright",
        "--outputjson",
        "--pythonpath",
        sys.executable,
        "use.py",
        "evalfleet/__init__.py",
    ]
    done = subprocess.run([sys.executable, *command], cwd=tmp_path, capture_output=True, text=True)
    found = json.loads(done.stdout)["generalDiagnostics"]
    places = {(Path(one["file"]).name, one["range"]["start"]["line"] + 1) for one in found}
    assert places == {("use.py", 7), ("use.py", 8), ("use.py", 9)}, found
