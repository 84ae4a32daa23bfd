"""Asks one tier's judge about outputs that are already stored. No target is called, and the run is not changed."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ...schemas.judges import Tier
from ...schemas.run import Run, RunSpec
from ...schemas.trial import Score, Trial
from ...schemas.usage import Spend
from ...schemas.work import Job
from ...workers.permissions import Permissions
from ...workers.plan import Plan
from ..scheduler.embedded import Embedded
from ..scheduler.preparing import check_budget
from .items import Item


class Rejudger:
    def __init__(self, run: Run, home: Path, concurrency: int, budget_usd: float | None = None) -> None:
        self._run, self._home, self._concurrency, self._budget_usd = run, home, concurrency, budget_usd
        self.spend: list[Spend] = []
        self.stop_reason: str | None = None
        self.tiers = list(run.spec.suite.judges.tiers)

    def check(self) -> None:
        """Raises InputError for a missing key or price, before either tier has been paid."""
        plan = Plan(self._spec(), Permissions.own(Path(self._run.suite_path).parent))
        plan.toolbox.check_keys()
        check_budget(plan)

    async def verdicts(
        self, tier: Tier, items: Sequence[Item], times: int | None = None
    ) -> list[list[Score]]:
        """For each item, `times` fresh verdicts. With None, one verdict, which may come from the cache."""
        scores: list[list[Score]] = [[] for _ in items]
        if self.stop_reason or not items:
            return scores
        spec = self._spec()
        spec.use_cache = spec.use_cache and times is None
        others = {other: [] for other in self.tiers if other != tier}
        spec.suite = spec.suite.model_copy(
            update={"scorers": {}, "judges": spec.suite.judges.model_copy(update=others)}
        )
        plan = Plan(spec, Permissions.own(Path(self._run.suite_path).parent))
        jobs = [
            self._job(position, item, range(times) if times else [item.trial.repeat])
            for position, item in enumerate(items)
        ]
        for job in jobs:  # sets the judges up
            plan.steps_for(job.dataset, job.case)
        transport, spend = Embedded(plan, self._home, self._concurrency), []
        try:
            async for deliveries in transport.work(
                iter(jobs), len(jobs), sum(row.cost_usd for row in self.spend)
            ):
                for delivery in deliveries:
                    spend = delivery.spend
                    for result in delivery.results:
                        scorer = items[result.position].scorer
                        scores[result.position] = [trial.scores[scorer] for trial in result.trials]
        finally:
            await transport.close()
        self.spend += spend
        self.stop_reason = transport.stop_reason and transport.stop_reason.replace("resume", "try again")
        return scores

    def _spec(self) -> RunSpec:
        old = self._run.spec
        return RunSpec(
            suite=old.suite,
            code=old.code,
            use_cache=old.use_cache,
            budget_usd=self._budget_usd,
            outputs_from=self._run.id,
        )

    def _job(self, position: int, item: Item, repeats: Iterable[int]) -> Job:
        """The case carries the one scorer that is wanted of it."""
        settings = (self._run.spec.suite.scorers | item.case.scorers)[item.scorer] | {"requires": []}
        case = item.case.model_copy(update={"scorers": {item.scorer: settings}})
        known = [
            Trial(target=item.trial.target, repeat=repeat, output=item.trial.output) for repeat in repeats
        ]
        return Job(position=position, dataset=item.dataset, case=case, known=known)
