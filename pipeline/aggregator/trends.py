"""A week against earlier ones: how much of a change is quality, and how much is the mix of traffic."""

from collections import Counter, defaultdict
from math import fsum

from ...schemas.summary import MixShift, QualityChange, Trend
from ..statistics.intervals import ALPHA
from ..statistics.significance import holm
from ..statistics.unpaired import Stratum, unpaired_change
from .counts import Counts, Tally
from .measures import FEWEST_TESTABLE, rate
from .scopes import Where
from .tally import Tallies
from .weeks import Reference, traffic

_LEAST_SHIFT = 0.05  # in a stratum's share of traffic
_LEAST_MIX_EFFECT = 0.01


class Contrast:
    """`in_favour` says whether errors count for this week or against it. With None they are left out.

    `gained` supposes that so many more of this week's trials had passed.
    """

    def __init__(
        self, tallies: Tallies, target: str, where: Where, reference: Reference, gained: int = 0
    ) -> None:
        self._tallies, self._target, self._where, self.reference = tallies, target, where, reference
        before, after = self._both(where)
        self._sides = before, after.moved(gained) if gained else after
        # Weeks that were stratified in different ways meet on the strata that they share.
        named = [{_name(part) for part in case.stratum} for side in self._sides for case in side.drawn]
        self._names = set.intersection(*named) if named else set[str]()

    def whole(self, in_favour: bool | None) -> QualityChange | None:
        found = unpaired_change(self._strata(*self._sides, in_favour))
        return found and QualityChange(**found._asdict())

    def segments(self, in_favour: bool | None) -> list[QualityChange]:
        """With p-values before Holm's correction."""
        changes, cases = [], self._sides[1].cases.total()
        for where in sorted(self._tallies.segments.get(self._where, ()), key=lambda part: part.segment or ""):
            before, after = self._both(where)
            testable = FEWEST_TESTABLE <= after.cases.total() < cases
            if testable and (found := unpaired_change(self._strata(before, after, in_favour))):
                changes.append(QualityChange(segment=where.segment, **found._asdict()))
        return changes

    def trend(self) -> Trend:
        found = Trend(
            target=self._target,
            earlier_runs=[week.results.run.id for week in self.reference.weeks],
            other_instrument=self.reference.other_instrument,
            finding="not compared",
            before=rate(self._sides[0]).pass_rate,
            after=rate(self._sides[1]).pass_rate,
            **self._where._asdict(),
        )
        quality = found.quality = self.whole(None)
        if quality is None or found.before is None or found.after is None:
            return found
        found.mix, found.unmatched = found.after - found.before - quality.difference, self.unmatched()
        found.segments, found.shifts = self.segments(None), self._shifts()
        for part, adjusted in zip(
            found.segments, holm([part.p_value for part in found.segments]), strict=True
        ):
            part.p_value = adjusted
        if any(part.difference < 0 and part.p_value < ALPHA for part in (quality, *found.segments)):
            found.finding = "quality fell"
        elif quality.p_value < ALPHA:
            found.finding = "quality rose"
        else:
            found.finding = (
                "mix shifted" if found.shifts and abs(found.mix) >= _LEAST_MIX_EFFECT else "no change"
            )
        return found

    def unmatched(self) -> float:
        strata = self._strata(*self._sides, in_favour=False)
        total = fsum(stratum.traffic for stratum in strata)
        return fsum(stratum.traffic for stratum in strata if not stratum.before) / total if total else 0.0

    def _both(self, where: Where) -> tuple[Tally, Tally]:
        before = Tally()
        for week in self.reference.weeks:
            if tally := week.tallies.rates.get((week.target, where)):
                before.update(tally)
        return before, self._tallies.rates.get((self._target, where), Tally())

    def _strata(self, before: Tally, after: Tally, in_favour: bool | None) -> list[Stratum]:
        def share(counts: Counts, later: bool) -> float | None:
            return counts.share if in_favour is None else counts.share_if(errors_pass=in_favour == later)

        shares = defaultdict[tuple[frozenset[str], bool], Counter[float]](Counter)
        weights = defaultdict[frozenset[str], list[float]](list)
        for later, side in ((False, before), (True, after)):
            for case, times in side.drawn.items():
                if (value := share(case.counts, later)) is not None:
                    cell = frozenset(part for part in case.stratum if _name(part) in self._names)
                    shares[cell, later][value] += times
                    if later:
                        weights[cell].append(case.weight * times)
        return [Stratum(fsum(own), shares[cell, False], shares[cell, True]) for cell, own in weights.items()]

    def _shifts(self) -> list[MixShift]:
        """Largest first."""
        before, after = map(self._mix, self._sides)
        shifts = [
            MixShift(stratum=part, before=before.get(part, 0), after=after.get(part, 0))
            for part in sorted(before.keys() | after.keys())
            if abs(after.get(part, 0) - before.get(part, 0)) >= _LEAST_SHIFT
        ]
        return sorted(shifts, key=lambda shift: -round(abs(shift.after - shift.before), 9))

    def _mix(self, side: Tally) -> dict[str, float]:
        weights, total = defaultdict[str, list[float]](list), traffic(side)
        for case, times in side.drawn.items():
            for part in case.stratum:
                weights[part].append(case.weight * times)
        return {part: fsum(own) / total for part, own in weights.items() if _name(part) in self._names}


def _name(part: str) -> str:
    return part.partition(" = ")[0]
