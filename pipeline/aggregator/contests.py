"""Pairwise results: wins and losses, the judge's biases, and ratings."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from ...schemas.outcome import Mark
from ...schemas.run import RunSpec
from ...schemas.summary import Contest, Rating
from ...schemas.table import Table
from ..statistics.intervals import ALPHA
from ..statistics.ratings import Game, bradley_terry
from ..statistics.significance import mcnemar
from .groups import alike
from .measures import difference
from .scopes import Where
from .tally import Tallies

_MOST_TIES = 0.3


class Contests:
    def __init__(self, spec: RunSpec) -> None:
        self._spec = spec
        self._marks: defaultdict[tuple[str, str, str], Counter[Mark]] = defaultdict(Counter)
        self._games: defaultdict[str, Counter[tuple[Game, ...]]] = defaultdict(Counter)

    def add(self, table: Table) -> None:
        for scorer in table.pairwise:
            for marks, _, rows in alike(table, scorer):
                games: list[Game] = []
                for (target, rival), mark in marks:
                    self._marks[scorer, rival or "", target][mark] += len(rows)
                    if mark.verdict is not None:
                        games.append((target, rival or "", mark.verdict))
                self._games[scorer][tuple(sorted(games))] += len(rows)

    def results(self, tallies: Tallies) -> Iterator[Contest]:
        for scorer in sorted(self._games):
            for target, rivals in self._spec.rivals.items():
                for rival in rivals:
                    if pairs := tallies.pairs.get((rival, target, Where(scorer=scorer))):
                        marks = self._marks[scorer, rival, target].items()
                        wins, ties, losses = (sum(n for m, n in marks if m.verdict == v) for v in (1, 0.5, 0))
                        picks = sum(mark.play.picks * n for mark, n in marks if mark.play)
                        firsts = sum(mark.play.first_picks * n for mark, n in marks if mark.play)
                        net = difference(pairs)  # from -1 for all lost to 1 for all won
                        yield Contest(
                            scorer=scorer,
                            baseline=rival,
                            candidate=target,
                            wins=wins,
                            losses=losses,
                            ties=ties,
                            errored=sum(ours.errored * n for (_, ours, _), n in pairs.items()) // 2,
                            skipped=sum(ours.skipped * n for (_, ours, _), n in pairs.items()) // 2,
                            win_rate=net and (1 + net.difference) / 2,
                            interval=net and ((1 + net.interval[0]) / 2, (1 + net.interval[1]) / 2),
                            p_value=net and net.p_value,
                            first_position_rate=firsts / picks if picks else None,
                        )

    def ratings(self) -> Iterator[Rating]:
        for scorer, games in sorted(self._games.items()) if len(self._spec.targets) >= 3 else ():
            for target, rating in (bradley_terry(games) or {}).items():
                yield Rating(scorer=scorer, target=target, **rating._asdict())

    def notices(self, contests: list[Contest]) -> Iterator[str]:
        for scorer in sorted(self._games.keys() - {contest.scorer for contest in contests}):
            yield f"{scorer} had nothing to compare; add a second target, or use --baseline RUN"
        for contest in contests:
            name = f"{contest.scorer}, {contest.candidate} against {contest.baseline}"
            if contest.ties > _MOST_TIES * (games := contest.wins + contest.losses + contest.ties):
                advice = "the outputs are much alike, or the judge cannot tell them apart on these criteria"
                yield f"{name}: {contest.ties / games:.0%} are ties; {advice}"
            marks = self._marks[contest.scorer, contest.baseline, contest.candidate].items()
            leans = [
                ((m.verdict - 0.5) * m.play.longer, n) for m, n in marks if m.play and m.verdict is not None
            ]
            longer, shorter = (sum(n for lean, n in leans if lean * sign > 0) for sign in (1, -1))
            repeats = self._spec.suite.repeats  # which are not extra cases
            if longer > 2 * shorter and mcnemar(longer // repeats, shorter // repeats) < ALPHA:
                yield f"{name}: verdicts follow length; the longer output won {longer} of {longer + shorter}"
