"""Reads a run's cases, and finds every mistake in them before any call is made."""

from bisect import bisect
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...schemas.base import as_text
from ...schemas.case import Case
from ...schemas.errors import FieldError, InputError, choices
from ...schemas.gate import Gate
from ...schemas.run import Selection
from ...schemas.validation import at
from ...schemas.work import Job, Profile
from ...workers.judges.judged import Judged
from ...workers.plan import Plan, Step
from ...workers.templates import fields_used
from ..datasets.cases import read_cases
from ..store.intake import Entry

_LENGTH_BOUNDS = (100, 500, 2000, 10_000)
_LENGTHS = ("under 100", "of 100 to 499", "of 500 to 1,999", "of 2,000 to 9,999", "of 10,000 or more")
_LENGTH_SEGMENTS = [f"input {length} characters" for length in _LENGTHS]
_MOST_SEGMENTS = 200  # of one field


def dataset_entries(plan: Plan, folder: Path) -> Iterator[Entry]:
    suite, selection = plan.spec.suite, plan.spec.selection
    uses = fields_used([suite.targets, suite.scorers]) | plan.shown_fields | set(suite.segments)
    gates = _UnmatchedGates(plan)
    values: dict[str, set[str]] = {field: set() for field in suite.segments}
    selected = 0
    for name, dataset in suite.datasets.items():
        wanted = not selection.datasets or name in selection.datasets
        room, file = selection.limit or float("inf"), str(folder / dataset.path)
        for line, case, named in read_cases(dataset, folder, uses=uses, outputs=plan.output_fields):
            # Cases that are not selected are read only while they might yet match a gate.
            if not (wanted and room) and not gates.could_match(name):
                break
            take = (
                wanted
                and room > 0
                and (not selection.tags or any(tag in selection.tags for tag in case.tags))
            )
            profile = _profile(plan, name, case, f"{file}:{line}", rehearse=take)
            gates.see(profile)
            for field, seen in values.items():
                seen.update(_segments_by(field, case))
                if len(seen) > _MOST_SEGMENTS:
                    problem = f"'{field}' has over {_MOST_SEGMENTS} values; split by a field with fewer"
                    raise FieldError(("segments",), problem)
            if take:
                room -= 1
                selected += 1
                yield Entry(profile, case, file, line, named)
    gates.refuse()
    if (unseen := [field for field, seen in values.items() if not seen]) and selection == Selection():
        raise FieldError(("segments",), f"no case has the field '{unseen[0]}'; correct or remove it")
    if not selected:
        raise InputError(
            f"no case is selected: none of those datasets has the tag {' or '.join(selection.tags)}"
        )


def stored_entries(plan: Plan, jobs: Iterable[Job], run_id: str) -> Iterator[Entry]:
    for job in jobs:
        place = f"run {run_id}, case '{job.case.id}'"
        yield Entry(_profile(plan, job.dataset, job.case, place, rehearse=True), job.case, run_id, 0)


def _profile(plan: Plan, dataset: str, case: Case, place: str, *, rehearse: bool) -> Profile:
    try:
        steps: list[Step] = plan.steps_for(dataset, case)
        if rehearse:
            plan.rehearse(case, steps)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    segments = [_LENGTH_SEGMENTS[bisect(_LENGTH_BOUNDS, len(as_text(case.input or "")))]]
    for field in plan.spec.suite.segments:
        segments += _segments_by(field, case)
    judged = [step for step in steps if step.scorer.waits and isinstance(step.scorer, Judged)]
    return Profile(
        dataset,
        tuple(sorted(set(case.tags))),
        tuple([step.name for step in steps]),
        tuple(segments),
        tuple([step.name for step in judged]),
        tuple([step.name for step in judged if step.scorer.pairwise]),
    )


def _segments_by(field: str, case: Case) -> list[str]:
    """A list puts the case in a segment for each item."""
    value = case.fields.get(field)
    items = value if isinstance(value, list) else [value]
    return sorted({f"{field} = {as_text(item)[:100]}" for item in items if item not in (None, "")})


def _check_fit(gate: Gate, profile: Profile) -> None:
    pairwise = gate.scorer in profile.pairwise
    if gate.min_win_rate is not None and not pairwise:
        raise InputError(
            f"min_win_rate needs a pairwise scorer, which '{gate.scorer}' is not; use min_pass_rate"
        )
    if pairwise and (gate.min_pass_rate is not None or gate.min_kappa or gate.signed_off):
        raise InputError(f"'{gate.scorer}' is pairwise; gate it with min_win_rate or no_regression")
    if gate.min_kappa and gate.scorer not in profile.judged:
        raise InputError(f"min_kappa measures a judge, and '{gate.scorer}' asks none")


class _UnmatchedGates:
    """A gate that matches no case would never fail, so it is a mistake in the suite."""

    def __init__(self, plan: Plan) -> None:
        self._gates = dict(enumerate(plan.spec.suite.gates or ()))
        self._scorers = set(plan.spec.suite.scorers)
        self._aspects = plan.spec.suite.aspects
        self._tags: set[str] = set()

    def could_match(self, dataset: str) -> bool:
        return any(gate.dataset in (None, dataset) for gate in self._gates.values())

    def see(self, profile: Profile) -> None:
        if self._gates:
            for index, gate in list(self._gates.items()):
                if gate.covers(profile, self._aspects):
                    with at("gates", index):
                        _check_fit(gate, profile)
                    del self._gates[index]
            self._scorers.update(profile.scorers)
            if len(self._tags) < 100:
                self._tags.update(profile.tags)

    def refuse(self) -> None:
        for index, gate in self._gates.items():
            if gate.scorer is not None and gate.scorer not in self._scorers:
                problem = f"there is no scorer '{gate.scorer}'; {choices(gate.scorer, self._scorers)}"
                raise FieldError(("gates", index, "scorer"), problem)
            fix = (
                choices(gate.tag, self._tags)
                if gate.tag and gate.tag not in self._tags
                else "widen or remove it"
            )
            raise FieldError(("gates", index), f"this gate matches no case; {fix}")
