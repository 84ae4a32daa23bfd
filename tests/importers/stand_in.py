"""The model behind the configurations in configs/, and how their results are laid out."""

import re
from pathlib import Path

from evalfleet.pipeline.datasets.yaml_file import read_yaml

CONFIGS = sorted((Path(__file__).parent / "configs").glob("[0-9]*"))
VERDICTS = Path(__file__).with_name("promptfoo_verdicts.json")
"""What promptfoo said: for each test, a P or an F for each provider and prompt."""
SLOW_S = 0.06


def answer(model, turns):
    """From pairs of a role and a text. With no order to follow, it tells what it was sent."""
    order, _, rest = turns[-1][1].partition(":")
    if order in ("SAY", "SHOUT"):
        return rest if order == "SAY" else rest.upper()
    return f"{model} got " + " | ".join(f"{role}: {text}" for role, text in turns)


def delay_s(text):
    return SLOW_S if "SHOUT:slowly" in text else 0


def meets_rubric(request):
    """A rubric asks for a [[word]], which only a shouted answer has in capitals."""
    return re.findall(r"\[\[(\w+)\]\]", request)[0].upper() in request


def in_order(trials, suite):
    """For each case of an imported suite, the trial of each target."""
    found = {(trial["case_id"], trial["target"]): trial for trial in trials}
    cases = read_yaml(suite.with_suffix(".cases.yaml")).data
    return [[found[case["id"], target] for target in read_yaml(suite).data["targets"]] for case in cases]
