"""The tree keeps to its design, and works once it is installed."""

import ast
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest
from harness import ROOT

MAY_IMPORT = {"schemas": set(), "workers": {"schemas"}, "pipeline": {"schemas", "workers"}}
SOURCES = {"api": "evalfleet"} | {layer: f"evalfleet/{layer}" for layer in MAY_IMPORT}


def layers_imported(path):
    depth = len(path.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level == depth:
            yield from (
                [node.module.partition(".")[0]] if node.module else [alias.name for alias in node.names]
            )
        elif isinstance(node, ast.ImportFrom) and not node.level:
            assert node.module.partition(".")[0] != "evalfleet", f"{path} should use a relative import"


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_run_one_way(layer):
    found = {other for path in (ROOT / layer).rglob("*.py") for other in layers_imported(path)}
    assert found - {layer} == MAY_IMPORT[layer]


def files_in(folder):
    return {
        path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"
    }


def test_a_wheel_is_whole_and_runs_from_a_folder_with_its_own_schemas_py(tmp_path):
    source, environment, folder = tmp_path / "source", tmp_path / "environment", tmp_path / "project"
    for name in SOURCES:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    venv.create(environment)
    (packages,) = environment.glob("lib/*/site-packages")
    # The dependencies are borrowed. A path in a .pth file does not bring the editable install with it.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    pip = [sys.executable, "-m", "pip", "--quiet", "--python", environment / "bin/python", "install"]
    subprocess.run(
        [*pip, "--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed", source], check=True
    )
    folder.mkdir()
    for name in ("schemas.py", "pipeline.py", "workers.py"):
        (folder / name).write_text("raise SystemExit('the wrong module was imported')")

    for arguments in (
        ["init"],
        ["run", "suite.yaml"],
        ["report", "--format", "html", "--out", "report.html"],
    ):
        subprocess.run([environment / "bin/evalfleet", *arguments], cwd=folder, check=True)

    for name, installed in SOURCES.items():
        assert files_in(ROOT / name) <= files_in(packages / installed)
