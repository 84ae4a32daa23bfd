"""A run's samples of traffic, and the earlier ones that they may be compared with."""

from collections.abc import Collection, Iterator, Mapping
from math import fsum
from typing import NamedTuple

from ...schemas.base import digest
from ...schemas.summary import Feedback, Week
from ...schemas.table import Table
from ..store.results import Results
from ..store.samples import fingerprints_in, other_weeks, span_of
from .counts import Tally
from .groups import Group, GroupKey
from .measures import rate
from .scopes import Where
from .tally import Tallies

_MOST_WEEKS = 4
_MOST_OVERLAP = 0.1  # of a window; a run that starts late must not cost the next one its comparison
_MOST_FEEDBACK = 20


class Earlier(NamedTuple):
    """One target's results in an earlier week."""

    results: Results
    tallies: Tallies
    target: str


class Reference(NamedTuple):
    """What a week is compared with."""

    weeks: list[Earlier]
    other_instrument: list[str]


class Weeks:
    def __init__(self, results: Results, tallies: Tallies, groups: Mapping[GroupKey, Group]) -> None:
        self._results, self._spec = results, results.run.spec
        self.own = {name: _week(results, tallies, groups, name) for name in sorted(tallies.sampled)}
        self._others = {name: list(other_weeks(results, name)) for name in self.own}
        self._tallies: dict[str, Tallies] = {}

    def references(self, target: str, where: Where) -> list[Reference]:
        """The latest weeks together; then the run's baseline, if it is an earlier week but not one of those."""
        own, baseline = self.own[where.dataset or ""], self._spec.baseline
        earlier = [
            (results, week)
            for results, week in self._others[own.dataset]
            if _precedes(week, own) and self._is_counterpart(results, target)
        ]
        earlier.sort(key=lambda other: -(other[1].until or 0))
        instrument = _instrument(self._results, own, where)
        alike = [other for other in earlier if _instrument(*other, where) == instrument]
        latest: list[tuple[Results, Week]] = []
        for results, week in alike:
            # A week that was run twice counts once, and a baseline that failed its gates is no norm.
            is_apart = not latest or _precedes(week, latest[-1][1])
            if is_apart and results.run.verdict != "failed" and len(latest) < _MOST_WEEKS:
                latest.append((results, week))
        windows = {(week.since, week.until) for _, week in alike}
        unlike = [results.run.id for results, week in earlier if (week.since, week.until) not in windows]
        found = [Reference([self._earlier(results, target) for results, _ in latest], unlike[:_MOST_WEEKS])]
        for results, week in alike:
            is_new = all((week.since, week.until) != (used.since, used.until) for _, used in latest)
            if baseline and results.run.id == baseline.run_id and is_new:
                found = [*(found if latest else ()), Reference([self._earlier(results, target)], [])]
        return found

    def must_follow(self, key: GroupKey) -> bool:
        """Whether this is a rescore of a week that the newest one can meet only under the strong judge."""
        dataset, scorer = key
        if not self._spec.outputs_from or dataset not in self.own:
            return False
        newest = next((week for _, week in self._others[dataset] if _precedes(self.own[dataset], week)), None)
        if newest is None or scorer not in newest.instruments:
            return False
        return newest.instruments[scorer] == _instruments(self._results, dataset, {scorer})[0].get(scorer)

    def _is_counterpart(self, other: Results, target: str) -> bool:
        ours, theirs = self._spec, other.run.spec
        same_cut = (ours.selection.tags, ours.selection.limit) == (
            theirs.selection.tags,
            theirs.selection.limit,
        )
        return same_cut and (target in theirs.targets or len(theirs.suite.targets) == 1)

    def _earlier(self, other: Results, target: str) -> Earlier:
        run = other.run
        if run.id not in self._tallies:
            # Under today's gates, so that a gate's scope is counted even if it is newer than that run.
            scoping = {"gates": self._spec.suite.gates, "aspects": self._spec.suite.aspects}
            spec = run.spec.model_copy(update={"suite": run.spec.suite.model_copy(update=scoping)})
            self._tallies[run.id] = Tallies(spec, sampled_tables(other))
        return Earlier(
            other, self._tallies[run.id], target if target in run.spec.targets else run.spec.targets[0]
        )


def sampled_tables(results: Results) -> Iterator[Table]:
    return (table for table in results.tables() if table.sampled)


def traffic(tally: Tally) -> float:
    return fsum(case.weight * times for case, times in tally.drawn.items())


def _precedes(week: Week, later: Week) -> bool:
    if week.since is None or week.until is None or later.since is None or later.until is None:
        return False
    return week.since < later.since and week.until <= later.since + _MOST_OVERLAP * (
        later.until - later.since
    )


def _instrument(results: Results, week: Week, where: Where) -> dict[str, str]:
    """Of the scorers that decide this scope, and of those that they require."""
    suite = results.run.spec.suite
    names = [where.scorer] if where.scorer else [*suite.aspects.get(where.aspect or "", week.required)]
    for name in names:
        names += [other for other in suite.scorers.get(name, {}).get("requires", ()) if other not in names]
    return {name: week.instruments[name] for name in names if name in week.instruments}


def _instruments(
    results: Results, dataset: str, all_to_strong: Collection[str]
) -> tuple[dict[str, str], list[str]]:
    """Each scorer's, and the names of the required scorers."""
    scorers, scores = results.run.spec.suite.scorers, fingerprints_in(results, dataset)
    found: dict[str, str] = {}
    for name, fingerprint, advisory in scores:
        scope = [scorers.get(name, {}).get(key) or [] for key in ("tags", "requires")]
        found[name] = digest([found.get(name), fingerprint, advisory, scope, name in all_to_strong])[:12]
    return found, sorted({name for name, _, advisory in scores if not advisory})


def _week(results: Results, tallies: Tallies, groups: Mapping[GroupKey, Group], dataset: str) -> Week:
    spec = results.run.spec
    whole = tallies.rates[spec.targets[0], Where(dataset)]
    all_to_strong = {name for (within, name), group in groups.items() if within == dataset and group.cause}
    instruments, required = _instruments(results, dataset, all_to_strong)
    since, until = span_of(results, dataset)
    return Week(
        dataset=dataset,
        cases=whole.cases.total(),
        requests=round(traffic(whole)),
        since=since,
        until=until,
        instruments=instruments,
        required=required,
        feedback=[one for target in spec.targets for one in _feedback(tallies, dataset, target)],
    )


def _feedback(tallies: Tallies, dataset: str, target: str) -> Iterator[Feedback]:
    kinds, whole = tallies.feedback[dataset, target], traffic(tallies.rates[target, Where(dataset)])
    commonest = sorted(filter(None, kinds), key=lambda label: (-traffic(kinds[label]), label))[
        :_MOST_FEEDBACK
    ]
    for label in (*sorted(commonest), None) if commonest else ():
        if tally := kinds.get(label):
            yield Feedback(target=target, feedback=label, share=traffic(tally) / whole, **vars(rate(tally)))
