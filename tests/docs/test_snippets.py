"""Every block in the manual runs here, unless it is listed with the reason why not."""

import pytest
from harness import ROOT

from .pages import PAGES, blocks
from .reader import Reader

# By page and the start of the block; "" is every block of the page.
RUN_ELSEWHERE = {
    ("python", ""): "tests/api/test_pytest.py::test_the_manuals_examples_run",
    ("promptfoo", "name: capitals"): "tests/importers/test_promptfoo.py::test_the_manuals_example",
    ("promptfoo", "- id: France"): "tests/importers/test_promptfoo.py::test_the_manuals_example",
}
NOT_RUN = {
    ("README", "make demo"): "it is `make test` itself; the demo's command runs for the simulator's page",
    ("architecture", "suite.yaml ─▶"): "a diagram",
    ("fleet", "cd deploy"): "needs Docker",
    ("fleet", "docker build"): "needs Docker and a cluster",
    ("fleet", "python3 -m venv /opt"): "needs root and systemd",
}


def is_listed(page, block, listing):
    return any(page == name and block.text.startswith(start) for name, start in listing)


def to_run(page):
    return [block for block in blocks(page) if not is_listed(page, block, RUN_ELSEWHERE | NOT_RUN)]


@pytest.mark.parametrize("page", [page for page in PAGES if to_run(page)])
def test_the_pages_blocks_run(page, project, simulator):
    Reader(page, project, simulator).follow(to_run(page))


def test_each_exception_is_still_needed():
    for page, start in RUN_ELSEWHERE | NOT_RUN:
        assert any(block.text.startswith(start) for block in blocks(page)), (page, start)
    for (page, _), test in RUN_ELSEWHERE.items():
        path, name = test.split("::")
        source = (ROOT / path).read_text()
        assert f"def {name}(" in source and f"docs/{page}.md" in source
