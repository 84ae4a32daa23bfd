"""A run's calibration: against the labels that it has, and against itself."""

from collections import Counter
from itertools import islice

from ...schemas.calibration import Calibration, Flips
from ...schemas.errors import InputError, choices
from ...schemas.judges import Tier
from ...schemas.trial import Score
from ..aggregator.usage import total_usage
from ..statistics.rates import wilson
from ..store.labels import Labelled, Labels
from ..store.results import Results
from .agreement import calibrate_scorer
from .corrected import corrected_rates
from .evidence import Joined, join, verdict_in
from .items import Item, Items
from .picking import judged_items
from .rejudging import Rejudger


async def calibrate_run(
    results: Results,
    rejudger: Rejudger,
    *,
    scorer: str | None = None,
    ask: bool = False,
    flips: int | None = None,
    size: int = 50,
) -> Calibration:
    """It makes calls only with `ask`, or with `flips`, the times to judge each of `size` outputs."""
    run = results.run
    labels = Labels(results.db).of_suite(run.spec.suite.name)
    joined = join(results, labels)
    if scorer is not None and scorer not in (valid := {*run.spec.suite.scorers, *joined.rated} - {""}):
        raise InputError(f"the run has no scorer '{scorer}'; {choices(scorer, valid)}")
    scorers = [name for name in sorted(joined.rated) if scorer in (None, name)]
    if not (scorers or flips):
        raise InputError(
            f"no output of run {run.id} has such a label; start with `evalfleet review --out FILE`"
        )
    fixed = list(islice(filter(_can_be_asked, judged_items(results, scorer)), size)) if flips else []
    if flips and not fixed:
        raise InputError(
            f"run {run.id} has no judged output whose verdict could flip; pairwise verdicts are not asked for again"
        )
    if ask or flips:
        rejudger.check()
    if ask:
        await _ask_missing(results, rejudger, labels, joined, scorers)
    flipped = [
        found
        for tier in (rejudger.tiers if flips else ())
        for found in _flips(tier, fixed, await rejudger.verdicts(tier, fixed, flips), flips or 0)
    ]
    usage = total_usage(rejudger.spend)
    return Calibration(
        source=run.id,
        simulated=results.simulated or any(row.simulated for row in rejudger.spend),
        scorers=[calibrate_scorer(name, list(joined.rated[name].values())) for name in scorers],
        corrected=[rate for rate in corrected_rates(results, joined.said) if rate.scorer in scorers],
        flips=flipped,
        calls=usage.calls,
        cost_usd=usage.cost_usd,
        stop_reason=rejudger.stop_reason,
    )


def _can_be_asked(item: Item) -> bool:
    return item.score.tier is not None and item.game is None


async def _ask_missing(
    results: Results, rejudger: Rejudger, labels: dict[str, Labelled], joined: Joined, scorers: list[str]
) -> None:
    judged = {
        item.id: item
        for item, _ in Items(results).labelled(labels)
        if item.scorer in scorers and _can_be_asked(item)
    }
    for tier in rejudger.tiers:
        missing = [
            item for item in judged.values() if tier not in joined.rated[item.scorer][item.id].verdicts
        ]
        for item, scores in zip(missing, await rejudger.verdicts(tier, missing), strict=True):
            if scores and not scores[0].transient:  # an outage says nothing of the judge
                joined.rated[item.scorer][item.id].verdicts[tier] = verdict_in(scores[0])


def _flips(tier: Tier, items: list[Item], verdicts: list[list[Score]], times: int) -> list[Flips]:
    found: list[Flips] = []
    for scorer in sorted({item.scorer for item in items}):
        counts = [
            (item.case.id, Counter(score.status for score in scores))
            for item, scores in zip(items, verdicts, strict=True)
            if item.scorer == scorer
        ]
        outputs = sum(seen["pass"] + seen["fail"] > 1 for _, seen in counts)
        flipped = [case_id for case_id, seen in counts if seen["pass"] and seen["fail"]]
        found.append(
            Flips(
                scorer=scorer,
                tier=tier,
                times=times,
                outputs=outputs,
                flipped=len(flipped),
                errors=sum(times - seen["pass"] - seen["fail"] for _, seen in counts),
                rate=len(flipped) / outputs if outputs else None,
                interval=wilson(len(flipped), outputs),
                case_ids=sorted(set(flipped)),
            )
        )
    return found
