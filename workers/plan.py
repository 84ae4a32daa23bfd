"""A run's targets and scorers, validated and ready to use."""

from functools import lru_cache

import orjson

from ..schemas.base import Json, digest
from ..schemas.case import Case
from ..schemas.dataset import lacks_reference
from ..schemas.errors import FieldError, InputError, choices
from ..schemas.run import RunSpec
from ..schemas.validation import at
from .kinds import make_scorer, make_target
from .permissions import Permissions
from .steps import Step, Steps, in_order
from .targets.target import Target
from .toolbox import Toolbox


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
        self.steps = in_order(
            {name: self._step(name, settings) for name, settings in spec.suite.scorers.items()}
        )
        for aspect, names in spec.suite.aspects.items():
            if pairwise := [name for name in self.steps.pairwise_names if name in names]:
                problem = f"'{pairwise[0]}' is pairwise, and so never affects a trial; gate it by itself"
                raise FieldError(("aspects", aspect), problem)
        self.notices: dict[str, str] = {}
        """By scorer or sample, from the cases rehearsed so far."""
        self._reads_reference: dict[str, bool] = {}
        self._with_own = lru_cache(maxsize=1024)(self._steps_with_own)

    @property
    def output_fields(self) -> set[str]:
        return {field for target in self.targets.values() for field in target.output_fields}

    @property
    def shown_fields(self) -> set[str]:
        """Fields that judges are told to look at."""
        return {field for step in self.steps for field in getattr(step.scorer, "show", ())}

    def steps_for(self, dataset: str, case: Case) -> Steps:
        steps = self._with_own(orjson.dumps(case.scorers)) if case.scorers else self.steps
        if dataset in self.spec.suite.unlabelled or lacks_reference(case):
            steps = steps.only(lambda step: not self._needs_reference(step))
        return steps.only(lambda step: step.scorer.applies(dataset, case)) if steps.scoped else steps

    def _needs_reference(self, step: Step) -> bool:
        if step.scorer.reference is not None:
            return step.scorer.reference
        if step.fingerprint not in self._reads_reference:
            self._reads_reference[step.fingerprint] = step.scorer.reads_reference()
        return self._reads_reference[step.fingerprint]

    def rehearse(self, case: Case, steps: Steps) -> None:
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

    def _steps_with_own(self, encoded: bytes) -> Steps:
        own = {name: self._step(name, settings) for name, settings in orjson.loads(encoded).items()}
        return in_order({step.name: step for step in self.steps} | own)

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
