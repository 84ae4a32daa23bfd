"""Finds the tags and gates that match no case, as a run's cases go by."""

from ...schemas.errors import FieldError, InputError, choices
from ...schemas.gate import Gate
from ...schemas.validation import at
from ...schemas.work import Profile
from ...workers.plan import Plan

_MOST_CHOICES = 100


class UnmatchedTags:
    """A misspelled tag would leave cases unscored, or out of the run, and the verdict green."""

    def __init__(self, plan: Plan) -> None:
        selection = plan.spec.selection
        whole = not (selection.datasets or selection.tags or selection.limit)
        self.asked = dict.fromkeys(selection.tags)
        self._scorers = {step.name: step.scorer for step in plan.steps if whole and step.scorer.tags}
        self._tags: set[str] = set()

    def see(self, profile: Profile) -> None:
        if not (self.asked or self._scorers):
            return
        for tag in profile.tags:
            self.asked.pop(tag, None)
        for name, scorer in list(self._scorers.items()):
            # A sample may lack a tag by chance.
            matches = profile.weight or any(tag in profile.tags for tag in scorer.tags)
            if matches and (not scorer.datasets or profile.dataset in scorer.datasets):
                del self._scorers[name]
        if len(self._tags) < _MOST_CHOICES:
            self._tags.update(profile.tags)

    def refuse(self, *, selected: bool) -> None:
        for tag in self.asked:
            problem = f"none of those datasets has the tag '{tag}'; {choices(tag, self._tags)}"
            raise InputError(f"--tag: {problem}" if selected else f"--tag: no case is selected: {problem}")
        for name, scorer in self._scorers.items():
            tag = scorer.tags[0]
            fix = "widen its `datasets`" if tag in self._tags else choices(tag, self._tags)
            raise FieldError(
                ("scorers", name, "tags"), f"no case that it could score has the tag '{tag}'; {fix}"
            )


class UnmatchedGates:
    """A gate that matches no case would never fail, so it is a mistake in the suite."""

    def __init__(self, plan: Plan) -> None:
        self._gates = dict(enumerate(plan.spec.suite.gates or ()))
        self._scorers = set(plan.spec.suite.scorers)
        self._aspects = plan.spec.suite.aspects
        self._tags: set[str] = set()

    def could_match(self, dataset: str) -> bool:
        return any(gate.dataset in (None, dataset) for gate in self._gates.values())

    def excuse(self, dataset: str) -> None:
        self._gates = {
            index: gate for index, gate in self._gates.items() if gate.dataset not in (None, dataset)
        }

    def see(self, profile: Profile) -> None:
        if self._gates:
            for index, gate in list(self._gates.items()):
                if gate.covers(profile, self._aspects):
                    with at("gates", index):
                        _check_fit(gate, profile)
                    del self._gates[index]
            self._scorers.update(profile.scorers)
            if len(self._tags) < _MOST_CHOICES:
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
