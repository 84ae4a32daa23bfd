"""An audit's evidence as the figures of a summary."""

from collections import Counter
from collections.abc import Iterator
from math import sqrt
from statistics import fmean

from ...schemas.judges import Tier
from ...schemas.run import RunSpec
from ...schemas.summary import Audit, StrongRate
from ...schemas.usage import Spend
from ..statistics.correction import Corrected, corrected_rate
from ..statistics.rates import rate_interval
from .groups import Group, GroupKey, Verdicts
from .scopes import Side


def audit_figures(
    spec: RunSpec, groups: dict[GroupKey, Group], unfinished: set[GroupKey], spend: list[Spend]
) -> Iterator[Audit]:
    judges = spec.suite.judges
    for key, group in sorted(groups.items()) if judges.cheap and judges.strong else ():
        if not group.verdicts:
            continue
        sampled = sum(side.sample.total() for side in group.sides.values())
        overturned = sum(side.overturned for side in group.sides.values())
        saved_usd, saved_share = _savings(group, [row for row in spend if row.name == key[1]])
        status = "strong only" if group.cause == "small" else "escalated" if group.cause else "trusted"
        yield Audit(
            dataset=key[0],
            scorer=key[1],
            status="off" if not judges.audit else "unfinished" if key in unfinished else status,
            cause=group.cause,
            verdicts=group.verdicts,
            escalated=group.strong_verdicts,
            escalated_share=group.strong_verdicts / group.verdicts,
            sampled=sampled,
            overturned=overturned,
            disagreement=overturned / sampled if sampled else None,
            interval=rate_interval(group.sampled_cases),
            saved_usd=saved_usd,
            saved_share=saved_share,
            strong_rates=[
                _strong_rate(side, verdicts, spec.suite.repeats)
                for side, verdicts in sorted(group.sides.items(), key=lambda item: str(item[0]))
                if verdicts.unchecked or verdicts.sample or verdicts.settled
            ],
        )


def _savings(group: Group, spend: list[Spend]) -> tuple[float | None, float | None]:
    def price(tier: Tier) -> float | None:
        """Of one verdict, whether or not the cache paid."""
        rows = [row for row in spend if row.role == tier and row.calls + row.cached]
        if not rows or any(row.unpriced or row.unpriced_cached for row in rows):
            return None
        return (1 + group.pairwise) * sum((r.cost_usd + r.saved_usd) / (r.calls + r.cached) for r in rows)

    cheap, strong = price("cheap") if group.cheap_verdicts else 0, price("strong")
    if cheap is None or not strong:
        return None, None
    saved = (group.verdicts - group.strong_verdicts) * strong - group.cheap_verdicts * cheap
    return saved, saved / (group.verdicts * strong)


def _strong_rate(side: Side, verdicts: Verdicts, repeats: int) -> StrongRate:
    final = verdicts.unchecked + verdicts.settled
    for (_, strong), times in verdicts.sample.items():
        final[strong] += times
    judged = sum(verdict * n for verdict, n in sorted(final.items())) / final.total()
    # A win rate is the mean of the shares won and not lost. A pass rate is both.
    parts = [part for least in (1, 0.5) if (part := _corrected(verdicts, least))]
    rate = interval = None
    if parts:
        rate = fmean(part.rate for part in parts)
        # A case's repeats are sampled together, and may well err together.
        low, high = (rate + (fmean(p.interval[end] for p in parts) - rate) * sqrt(repeats) for end in (0, 1))
        interval = (max(0.0, low), min(1.0, high))
    return StrongRate(target=side[0], against=side[1], judged_rate=judged, rate=rate, interval=interval)


def _corrected(verdicts: Verdicts, least: float) -> Corrected | None:
    def split(counts: Counter[float]) -> tuple[int, int]:
        reached = sum(n for verdict, n in counts.items() if verdict >= least)
        return reached, counts.total() - reached

    cheap, sample = verdicts.unchecked.copy(), Counter[tuple[bool, bool]]()
    for (before, after), times in verdicts.sample.items():
        cheap[before] += times
        sample[before >= least, after >= least] += times
    return corrected_rate(split(cheap), sample, split(verdicts.settled))
