"""Reads a run's cases, and finds every mistake in them before any call is made."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ...schemas.case import Case
from ...schemas.errors import FieldError, InputError, choices
from ...schemas.work import Job, Profile
from ...workers.plan import Plan, Step
from ...workers.templates import fields_used
from ..datasets.cases import read_cases
from ..store.intake import Entry


def dataset_entries(plan: Plan, folder: Path) -> Iterator[Entry]:
    suite, selection = plan.spec.suite, plan.spec.selection
    uses = fields_used([suite.targets, suite.scorers]) | plan.shown_fields
    gates = _UnmatchedGates(plan)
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
            if take:
                room -= 1
                selected += 1
                yield Entry(profile, case, file, line, named)
    gates.refuse()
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
    return Profile(dataset, tuple(sorted(set(case.tags))), tuple([step.name for step in steps]))


class _UnmatchedGates:
    """A gate that matches no case would never fail, so it is a mistake in the suite."""

    def __init__(self, plan: Plan) -> None:
        self._gates = dict(enumerate(plan.spec.suite.gates or ()))
        self._scorers = set(plan.spec.suite.scorers)
        self._tags: set[str] = set()

    def could_match(self, dataset: str) -> bool:
        return any(gate.dataset in (None, dataset) for gate in self._gates.values())

    def see(self, profile: Profile) -> None:
        if self._gates:
            self._gates = {index: gate for index, gate in self._gates.items() if not gate.covers(profile)}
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
