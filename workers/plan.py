"""A run's targets and scorers, validated and ready to use."""

from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import orjson

from ..schemas.base import Json, digest
from ..schemas.case import Case
from ..schemas.dataset import lacks_reference
from ..schemas.errors import FieldError, InputError, choices
from ..schemas.run import RunSpec
from ..schemas.validation import at
from .kinds import make_scorer, make_target
from .permissions import Permissions
from .scorer import Scorer
from .targets.target import Target
from .toolbox import Toolbox


class Step(NamedTuple):
    name: str
    scorer: Scorer
    fingerprint: str
    stage: int = 0
    """A step runs after those that it requires, and together with the others of its stage."""


class Plan:
    """Raises InputError, before anything is called, for whatever cannot run here."""

    def __init__(self, spec: RunSpec, permissions: Permissions) -> None:
        self.spec = spec
        self.live_targets = [] if spec.outputs_from else spec.targets
        self.toolbox = Toolbox(spec, permissions)
        self.targets: dict[str, Target] = {}
        for name, settings in spec.suite.targets.items():
            with at("targets", name):
                self.targets[name] = target = make_target(settings)
                if name in self.live_targets:
                    target.set_up(self.toolbox)
        self.steps = _in_order(
            {name: self._step(name, settings) for name, settings in spec.suite.scorers.items()}
        )
        for aspect, names in spec.suite.aspects.items():
            if pairwise := [step.name for step in self.steps if step.scorer.pairwise and step.name in names]:
                problem = f"'{pairwise[0]}' is pairwise, and so never affects a trial; gate it by itself"
                raise FieldError(("aspects", aspect), problem)
        self.notices: dict[str, str] = {}
        """By scorer or sample, from the cases rehearsed so far."""
        self._all_apply = not any(step.scorer.datasets or step.scorer.tags for step in self.steps)
        self._reads_reference: dict[str, bool] = {}
        self._with_own = lru_cache(maxsize=1024)(self._steps_with_own)

    @property
    def output_fields(self) -> set[str]:
        return {field for target in self.targets.values() for field in target.output_fields}

    @property
    def shown_fields(self) -> set[str]:
        """Fields that judges are told to look at."""
        return {field for step in self.steps for field in getattr(step.scorer, "show", ())}

    def steps_for(self, dataset: str, case: Case) -> list[Step]:
        steps = self._with_own(orjson.dumps(case.scorers)) if case.scorers else self.steps
        if dataset in self.spec.suite.unlabelled or lacks_reference(case):
            steps = [step for step in steps if not self._needs_reference(step)]
        if steps is self.steps and self._all_apply:
            return steps
        return [step for step in steps if step.scorer.applies(dataset, case)]

    def _needs_reference(self, step: Step) -> bool:
        if step.scorer.reference is not None:
            return step.scorer.reference
        if step.fingerprint not in self._reads_reference:
            self._reads_reference[step.fingerprint] = step.scorer.reads_reference()
        return self._reads_reference[step.fingerprint]

    def rehearse(self, case: Case, steps: list[Step]) -> None:
        """Find any mistake in a case now, while it costs nothing."""
        place: tuple[str, ...] = ()
        try:  # not `at`, which would cost more than the work inside it
            for name in self.live_targets:
                place = ("targets", name)
                self.targets[name].request(case)
            for step in steps:
                place = ("scorers", step.name)
                if notice := step.scorer.notice(step.scorer.expectation(case)):
                    self.notices.setdefault(step.name, f"{step.name} {notice}")
        except InputError:
            with at(*place):
                raise

    def _steps_with_own(self, encoded: bytes) -> list[Step]:
        own = {name: self._step(name, settings) for name, settings in orjson.loads(encoded).items()}
        return _in_order({step.name: step for step in self.steps} | own)

    def _step(self, name: str, settings: Json) -> Step:
        with at("scorers", name):
            scorer = make_scorer(settings)
            datasets = self.spec.suite.datasets
            if unknown := [dataset for dataset in scorer.datasets if dataset not in datasets]:
                raise FieldError(
                    ("datasets",), f"there is no dataset '{unknown[0]}'; {choices(unknown[0], datasets)}"
                )
            scorer.set_up(self.toolbox)
        return Step(name, scorer, digest(scorer.instrument())[:12])


def _in_order(steps: dict[str, Step]) -> list[Step]:
    for name, step in steps.items():
        if unknown := [required for required in step.scorer.requires if required not in steps]:
            problem = f"there is no scorer '{unknown[0]}'; {choices(unknown[0], steps)}"
            raise FieldError(("scorers", name, "requires"), problem)
        if pairwise := [required for required in step.scorer.requires if steps[required].scorer.pairwise]:
            problem = f"'{pairwise[0]}' is pairwise, and so never affects a trial; remove it here"
            raise FieldError(("scorers", name, "requires"), problem)
    stages: dict[str, int] = {}
    try:
        for name in TopologicalSorter(
            {name: step.scorer.requires for name, step in steps.items()}
        ).static_order():
            stages[name] = max((stages[required] + 1 for required in steps[name].scorer.requires), default=0)
    except CycleError as error:
        circle = error.args[1]
        problem = f"these require each other: {', '.join(circle[1:])}; remove one"
        raise FieldError(("scorers", circle[0], "requires"), problem) from None
    staged = (step._replace(stage=stages[name]) for name, step in steps.items())
    return sorted(staged, key=lambda step: step.stage)
