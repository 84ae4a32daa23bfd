"""Outputs that people rejected, as cases that fail until the application does better."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...schemas.base import Json
from ...schemas.review import WHOLE
from ...workers.judges.judged import Judged
from ...workers.kinds import make_scorer
from ...workers.plan import Plan
from ..store.labels import Labelled, Labels
from .items import Item, Items

TAG = "promoted"
_OF_THE_SAMPLE = ("weight", "stratum", "feedback")
_SCOPE = ("datasets", "tags", "advisory", "requires")
_REVIEWED = {
    "type": "rubric",
    "criteria": {
        "fault_is_gone": "People rejected the answer in the section `rejected`, and `review` holds any reason"
        " that they gave. The output does not have the fault of that answer."
    },
    "show": ["rejected", "review"],
}


class Rejection(NamedTuple):
    whole: Item
    rejected: dict[str, Labelled]
    """By scorer, or WHOLE."""
    accepted: set[str]

    @property
    def votes(self) -> int:
        return max(list(labelled.labels.values()).count("fail") for labelled in self.rejected.values())


def rejections(items: Items) -> Iterator[Rejection]:
    labels = Labels(items.results.db).of_suite(items.spec.suite.name)
    for trial in items.of_labelled_cases(labels):
        said = {name: labels[item.id] for name, item in trial.items() if item.id in labels and not item.game}
        if rejected := {name: one for name, one in said.items() if one.consensus() == "fail"}:
            yield Rejection(
                trial[WHOLE], rejected, {name for name, one in said.items() if one.consensus() == "pass"}
            )


def promoted_case(rejection: Rejection, items: Items, destination: Plan) -> Json:
    item = rejection.whole
    case, output = item.case, item.trial.output
    dropped = {*items.output_fields, *(_OF_THE_SAMPLE if "masked" in case.fields else ())}
    notes = dict.fromkeys(note for one in rejection.rejected.values() for note in one.notes.values())
    origin = {"suite": item.suite, "run": items.results.run.id, "dataset": item.dataset, "case": case.id}
    return {
        **{name: value for name, value in case.fields.items() if name not in dropped},
        **dict.fromkeys(sorted(destination.output_fields), output.messages or output.text),
        "tags": list(dict.fromkeys([*case.tags, TAG])),
        "rejected": output.text,
        "review": "\n".join(notes),
        "promoted": origin | {"target": item.trial.target, "labels": rejection.votes},
        "scorers": _scorers(rejection, items, has_judge=bool(destination.spec.suite.judges.tiers)),
    }


def _scorers(rejection: Rejection, items: Items, *, has_judge: bool) -> dict[str, Json]:
    """The case brings its own, since the suite that it joins may have none that sees the fault."""
    trial = rejection.whole.trial
    settings = items.spec.suite.scorers | rejection.whole.case.scorers
    scorers: dict[str, Json] = {}
    caught = False
    for name, score in trial.scores.items():
        failed = score.status == "fail" and not score.game and name not in rejection.accepted
        if name in rejection.rejected or (failed and not score.advisory):
            own = {key: value for key, value in settings[name].items() if key not in _SCOPE}
            if has_judge or not isinstance(make_scorer(own), Judged):
                scorers[name], caught = own, caught or failed
    if has_judge and not caught:
        scorers["reviewed"] = _REVIEWED
    # Where tools were called the fault may lie there, and a cured agent may well say the same words.
    acted = any(message.get("tool_calls") for message in trial.output.messages or ())
    if not (acted and scorers):
        same = {"type": "equals", "value": "{{ rejected }}", "negate": True}
        scorers["not_again"] = (
            same if re.search(r"\S", trial.output.text) else {"type": "regex", "pattern": r"\S"}
        )
    return scorers
