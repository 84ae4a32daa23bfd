import re

import pytest
import yaml
from harness import ROOT
from jsonschema import Draft202012Validator

from evalfleet.pipeline.suites.json_schema import suite_schema
from evalfleet.workers.kinds import make_scorer

MINIMAL = {"datasets": {"golden": "cases.jsonl"}, "targets": {"bot": {"model": "openai:bot"}}}


@pytest.fixture(scope="module")
def validator():
    schema = suite_schema()
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_it_accepts_every_suite_that_we_ship(validator):
    paths = [*ROOT.glob("examples/*/suite.yaml"), ROOT / "pipeline/suites/starter/suite.yaml"]
    assert len(paths) > 1
    for path in paths:
        validator.validate(yaml.safe_load(path.read_text("utf-8")))


@pytest.mark.parametrize("page", ["suite.md", "checks.md"])
def test_it_accepts_the_manuals_examples(validator, page):
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)
    assert blocks
    for block in map(yaml.safe_load, blocks):
        validator.validate(MINIMAL | block)
        for settings in block.get("scorers", {}).values():
            make_scorer(settings)


def test_it_knows_both_names_of_a_pattern(validator):
    for key in ("pattern", "value"):
        validator.validate(MINIMAL | {"scorers": {"s": {"type": "regex", key: "a"}}})


@pytest.mark.parametrize(
    "change",
    [
        {"gate": []},
        {"gates": [{"min_passrate": 1}]},
        {"gates": [{"min_pass_rate": 95}]},
        {"targets": {}},
        {"targets": {"bot": {"model": "openai:bot", "promt": "a"}}},
        {"targets": {"bot": {"model": "openai:bot", "prompt": {"file": "a", "x": 1}}}},
        {"datasets": {"golden": {"path": "a.csv", "colums": {}}}},
        {"scorers": {"s": {"type": "contain"}}},
        {"scorers": {"s": {"type": "contains", "ignorecase": True}}},
        {"scorers": {"s": {"type": "regex"}}},
        {"models": {"openai:bot": {"rmp": 1}}},
        {"models": {"bot": {"rpm": 1}}},
    ],
)
def test_it_refuses_typos(validator, change):
    assert not validator.is_valid(MINIMAL | change)
