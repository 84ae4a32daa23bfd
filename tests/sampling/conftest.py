import json

import pytest


@pytest.fixture
def sample(project):
    """Runs the command, and returns the cases and the report."""

    def run(*arguments, size=100, masking=("--patterns-only",)):
        done = project.cli("sample", *arguments, "--size", size, "--out", "out/s.jsonl", "--json", *masking)
        assert done.code == 0, done.err
        lines = (project.folder / "out/s.jsonl").read_bytes().splitlines()
        return list(map(json.loads, lines)), done.json

    return run
