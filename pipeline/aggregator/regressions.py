"""Decides `no_regression`: on the same cases, or against earlier weeks."""

from collections.abc import Callable
from typing import NamedTuple

from ...schemas.gate import Gate
from ...schemas.summary import GateStatus, QualityChange
from ..statistics.intervals import ALPHA
from ..statistics.paired import paired_test
from ..statistics.significance import holm
from .counts import Pairs
from .measures import shares
from .trends import Contrast

Decision = tuple[GateStatus, str]
ROUNDING = 1e-12
_MOST_UNMATCHED = 0.2


class _Change(NamedTuple):
    cases: int
    difference: float
    p_value: float
    segment: str | None = None

    @property
    def is_significant_drop(self) -> bool:
        return self.difference < 0 and self.p_value < ALPHA

    def __str__(self) -> str:
        figures = f"{self.difference * 100:+.1f} points over {self.cases} cases"
        if self.segment:
            return f"{figures} in {self.segment} (p = {self.p_value:.2g} after Holm's correction)"
        return f"{figures} (p = {self.p_value:.2g})"


def paired_decision(gate: Gate, pairs: Pairs, segments: dict[str, Pairs]) -> Decision:
    def change(pairs: Pairs, in_favour: bool, segment: str | None = None) -> _Change:
        found = shares(
            pairs,
            lambda baseline: baseline.share_if(errors_pass=not in_favour),
            lambda candidate: candidate.share_if(errors_pass=in_favour),
        )
        return _Change(found.total(), *paired_test(found), segment)

    return _decision(
        gate,
        lambda in_favour: change(pairs, in_favour),
        lambda in_favour: [change(part, in_favour, name) for name, part in segments.items()],
    )


def weekly_decision(gate: Gate, contrast: Contrast) -> Decision:
    def change(found: QualityChange | None) -> _Change:
        return (
            _Change(found.cases, found.difference, found.p_value, found.segment)
            if found
            else _Change(0, 0, 1)
        )

    if not contrast.reference.weeks:
        if unlike := contrast.reference.other_instrument:
            fix = f"use `evalfleet rescore {unlike[0]}`, then `evalfleet resume` this run"
            return "undecided", f"earlier weeks were measured with other scorers, judges or escalation; {fix}"
        return "undecided", "there is no earlier week to compare with, in a run that failed no gate"
    status, reason = _decision(
        gate,
        lambda in_favour: change(contrast.whole(in_favour)),
        lambda in_favour: list(map(change, contrast.segments(in_favour))),
    )
    if status == "passed" and (unmatched := contrast.unmatched()) > _MOST_UNMATCHED:
        return (
            "undecided",
            f"{unmatched:.0%} of traffic is in strata that earlier weeks lack; in the rest, {reason}",
        )
    return status, reason


def _decision(
    gate: Gate, whole: Callable[[bool], _Change], segments: Callable[[bool], list[_Change]]
) -> Decision:
    """Tests are two-sided and only drops count, so the whole and the segments each risk 2.5% false alarms.

    `whole` and `segments` are told whether to count errors in the candidate's favour.
    """

    def clearest_drop(overall: _Change, in_favour: bool) -> _Change | None:
        if overall.is_significant_drop:
            return overall
        parts = segments(in_favour)
        adjusted = holm([part.p_value for part in parts])
        parts = [part._replace(p_value=p_value) for part, p_value in zip(parts, adjusted, strict=True)]
        return min(
            (part for part in parts if part.is_significant_drop), key=lambda p: p.p_value, default=None
        )

    worst, best = whole(False), whole(True)
    if not worst.cases:
        return "undecided", "no case has a score on both sides"
    if drop := clearest_drop(best, in_favour=True):
        return "failed", f"a significant drop: {drop}"
    possible_drop = None if worst == best else clearest_drop(worst, in_favour=False)
    if not possible_drop and -worst.difference <= gate.max_drop + ROUNDING:
        return "passed", str(worst) + ("" if worst == best else ", with errors counted against it")
    if worst != best:
        return "undecided", f"errors could tip it: at worst {possible_drop or worst}"
    return "undecided", f"too few cases to tell: {worst}"
