"""Decides whether the cheap judge's confident verdicts may stand."""

from collections import Counter, defaultdict
from functools import lru_cache, partial
from math import prod
from typing import NamedTuple

from ...schemas.judges import Cause
from ...schemas.outcome import Mark, Marks, Pattern, scorer_of
from ...schemas.run import RunSpec
from ...schemas.trial import status_of
from ...schemas.work import Profile
from .gates import Demand, decide, decide_weekly, demands
from .groups import Group, GroupKey, is_unchecked, members
from .scopes import Measure, Side, Where, gate_scopes, measures
from .tally import Tallies, Tally
from .weeks import Reference, Weeks, sampled_patterns

_Stake = tuple[tuple[str, float], ...]
"""The unchecked verdicts, by scorer, on which alone a trial's result rests."""


class Order(NamedTuple):
    """Work for the strong judge in one group."""

    cause: Cause
    draw: int = 0
    """For a sample, how many cases to add to it."""


class Audits:
    def __init__(self, spec: RunSpec) -> None:
        self.groups: defaultdict[GroupKey, Group] = defaultdict(Group)
        self._spec, self._settings, self._rivals = spec, spec.suite.judges.auditing, spec.rivals
        self._stakes: defaultdict[tuple[Side, Where], Counter[_Stake]] = defaultdict(Counter)
        self._gated = lru_cache(maxsize=4096)(self._gated_of)

    def add(self, pattern: Pattern) -> None:
        profile, times = pattern.profile, len(pattern.positions)
        for key, marks, cause in members(pattern):
            self.groups[key].add(marks, cause, times)
            self.groups[key].pairwise = key[1] in profile.pairwise
        for measure, where in self._gated(profile) if self._settings and profile.judged else ():
            for target, trials in (pattern.outcome or {}).items():
                for trial in trials:
                    for side, marks in self._deciding(measure, target, trial):
                        if stake := _stake(marks):
                            self._stakes[side, where][stake] += times

    def orders(self, tallies: Tallies, weeks: Weeks) -> dict[GroupKey, Order]:
        """What the strong judge has yet to be given."""
        settings, orders = self._settings, dict[GroupKey, Order]()
        if settings is None:
            return orders
        for key, group in self.groups.items():
            if group.cause:
                if group.overdue or group.causes.total() < group.cases:
                    orders[key] = Order(group.cause)
            elif group.cases <= settings.min_cases:
                orders[key] = Order("small")
            elif weeks.must_follow(key):
                orders[key] = Order("gate")
            elif (draw := group.still_to_draw(settings)) or group.overdue:
                orders[key] = Order("sample", draw)
            elif group.has_unchecked and group.is_overturned(settings, errors_overturn=False):
                orders[key] = Order("overturned")
        # Gates are weighed last, since the other orders change what they see.
        return orders or dict.fromkeys(self._tipping(tallies, weeks), Order("gate"))

    def unfinished(self, tallies: Tallies, weeks: Weeks) -> set[GroupKey]:
        """Groups with cheap verdicts that the audit has not vouched for."""
        settings, orders = self._settings, self.orders(tallies, weeks)
        doubtful = {*orders, *self._tipping(tallies, weeks)} if orders else set[GroupKey]()
        return {
            key
            for key, group in self.groups.items()
            if settings
            and group.has_unchecked
            and (key in doubtful or group.is_overturned(settings, errors_overturn=True))
        }

    def _tipping(self, tallies: Tallies, weeks: Weeks) -> set[GroupKey]:
        """Groups whose overturned verdicts, carried over to the unchecked ones, would change a gate."""
        found: set[GroupKey] = set()
        for demand in demands(self._spec, tallies):
            dataset = demand.where.dataset or ""
            doubted = {
                (dataset, scorer)
                for side in demand.sides
                for stake in self._stakes.get((side, demand.where), ())
                for scorer, verdict in stake
                if self.groups[dataset, scorer].sides[side].expected(verdict) != verdict
            }
            if doubted and self._tips(demand, tallies, weeks):
                found |= doubted
        return found

    def _tips(self, demand: Demand, tallies: Tallies, weeks: Weeks) -> bool:
        if demand.kind == "weekly":
            gained = partial(self._weekly_shift, demand, tallies)
            return (
                decide_weekly(demand, tallies, weeks)[0] != decide_weekly(demand, tallies, weeks, gained)[0]
            )
        repeats = self._spec.suite.repeats
        return (
            demand.kind in ("rate", "regression")
            and decide(demand, tallies, repeats)[0] != decide(demand, tallies, repeats, self._shift)[0]
        )

    def _weekly_shift(self, demand: Demand, tallies: Tallies, reference: Reference) -> int:
        """Beyond that of the earlier weeks: a judge that is always a little lenient tips nothing."""
        target, where = demand.target or "", demand.where
        shift = trials = 0
        for week in reference.weeks:
            audits = Audits(week.tallies.spec)
            for pattern in sampled_patterns(week.results):
                audits.add(pattern)
            shift += audits._shift((week.target, None), where)
            trials += sum(week.tallies.rates.get((week.target, where), Tally()).total)
        usual = shift / trials * sum(tallies.rates[target, where].total) if trials else 0
        return round(self._shift((target, None), where) - usual)

    def _shift(self, side: Side, where: Where) -> float:
        def expected(scorer: str, verdict: float) -> float:
            return self.groups[where.dataset or "", scorer].sides[side].expected(verdict)

        return sum(
            times * (prod(expected(*part) for part in stake) - prod(verdict for _, verdict in stake))
            for stake, times in sorted(self._stakes.get((side, where), {}).items())
        )

    def _gated_of(self, profile: Profile) -> set[tuple[Measure, Where]]:
        suite = self._spec.suite
        return {
            (measure, where)
            for measure in measures(suite, profile)
            for _, where in gate_scopes(suite, profile, measure)
        }

    def _deciding(self, measure: Measure, target: str, trial: Marks) -> list[tuple[Side, dict[str, Mark]]]:
        if not measure.pairwise:
            return [((target, None), measure.marks(trial))]
        rivals = self._rivals.get(target, [])
        return [
            ((target, name), {measure.scorer or "": measure.game(trial, rivals, name)}) for name in rivals
        ]


def _stake(marks: dict[str, Mark]) -> _Stake:
    if any(mark.status in ("fail", "error") and not is_unchecked(mark) for mark in marks.values()):
        return ()
    return tuple((name, mark.cheap or 0.0) for name, mark in marks.items() if is_unchecked(mark))


def distrusted(pattern: Pattern, groups: set[GroupKey]) -> Pattern:
    """With these groups' unchecked verdicts as errors."""

    def doubted(trial: Marks) -> Marks:
        scores = {
            name: mark._replace(status="error", value=None)
            if is_unchecked(mark) and (pattern.profile.dataset, scorer_of(name, mark)) in groups
            else mark
            for name, mark in trial.scores.items()
        }
        if scores == trial.scores:
            return trial
        return Marks(status_of({mark.status for mark in scores.values() if not mark.advisory}), scores)

    outcome = pattern.outcome and {
        name: list(map(doubted, trials)) for name, trials in pattern.outcome.items()
    }
    return pattern._replace(outcome=outcome)
