"""Figures in words, the same in every report."""

import re
import time

from ...schemas.run import Baseline, Selection
from ...schemas.summary import (
    Audit,
    Comparison,
    Contest,
    Interval,
    QualityChange,
    Scope,
    ScoreChange,
    Trend,
    Week,
)
from ...schemas.usage import Spend
from ..statistics.intervals import ALPHA

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def one_line(text: str, width: int = 10_000) -> str:
    """Users' text without anything that a terminal would obey."""
    plain = _CONTROL.sub("\ufffd", " ".join(text.split()))
    return plain if len(plain) <= width else plain[: width - 1] + "…"


def counted(count: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def percent(share: float | None) -> str:
    if share is None:
        return "-"
    return f"{min(share, 0.999) if share < 1 else share:.1%}"  # only a perfect score reads as 100%


def percent_range(interval: Interval | None) -> str:
    return f"{percent(interval[0])} to {percent(interval[1])}" if interval else "-"


def dollars(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    return f"${usd:,.2f}" if usd >= 1 or not usd else f"${usd:.4f}" if usd >= 0.001 else f"${usd:.6f}"


def cost_of(spend: Spend) -> str:
    return dollars(None if spend.unpriced else spend.cost_usd)


def spender(spend: Spend) -> str:
    if spend.role == "target":
        return spend.name
    return f"{spend.name}, " + ("embeddings" if spend.role == "embedding" else f"{spend.role} judge")


def duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"


def scope_name(scope: Scope) -> str:
    named = {"tag": scope.tag, "scorer": scope.scorer, "aspect": scope.aspect}
    parts = (scope.dataset, *(name and f"{kind} {name}" for kind, name in named.items()), scope.segment)
    return ", ".join(filter(None, parts)) or "all cases"


def narrowing(chosen: Selection) -> str:
    """Empty for a run of the whole suite."""
    named = {"datasets": chosen.datasets, "tags": chosen.tags, "targets": chosen.targets}
    parts = [f"{kind} {', '.join(names)}" for kind, names in named.items() if names]
    if chosen.limit:
        parts.append(f"at most {chosen.limit:,} of the cases in each dataset")
    return "; ".join(parts)


def unpaired(old: Baseline | None) -> str:
    """Empty if both runs hold the same cases."""
    if not (old and (old.added or old.removed or old.edited)):
        return ""
    changes = f"{counted(old.added, 'case')} added, {old.removed} removed, {old.edited} edited"
    return f"Not paired with the baseline run: {changes}."


def left_out(comparison: Comparison) -> str:
    return f" {comparison.unpaired:,} cases with errors are left out." if comparison.unpaired else ""


def estimate(rate: float | None, interval: Interval | None) -> str:
    return f"{percent(rate)} ({percent_range(interval)})"


def change(comparison: Comparison | ScoreChange) -> str:
    if comparison.difference is None or comparison.interval is None or comparison.p_value is None:
        return "no case has a verdict on both sides"
    counts = f"{comparison.improved} improved, {comparison.regressed} regressed, p = {comparison.p_value:.3g}"
    return f"{points(comparison.difference, comparison.interval)}; {counts}"


def points(difference: float, interval: Interval) -> str:
    return f"{difference * 100:+.1f} points ({interval[0] * 100:+.1f} to {interval[1] * 100:+.1f})"


def week(found: Week) -> str:
    days = [time.strftime("%Y-%m-%d", time.gmtime(at)) for at in (found.since, found.until) if at is not None]
    span = f", {' to '.join(days)} UTC" if days else ""
    return f"{found.cases:,} cases weighted to stand for {found.requests:,} requests{span}"


def quality_change(found: QualityChange) -> str:
    return f"{points(found.difference, found.interval)}, p = {found.p_value:.3g}" + (
        " after Holm" if found.segment else ""
    )


def trend(found: Trend) -> str:
    count = len(found.earlier_runs)
    if found.quality is None:
        return "not compared: " + (
            "no stratum has verdicts on both sides" if count else "no earlier week to go by"
        )
    finding = "no significant change" if found.finding == "no change" else found.finding
    earlier = "an earlier week" if count == 1 else f"{count} earlier weeks"
    return f"{finding}: {percent(found.after)}, against {percent(found.before)} in {earlier}"


def contest(found: Contest) -> str:
    counts = f"{found.wins} wins, {found.losses} losses, {found.ties} ties"
    counts += f", {counted(found.errored, 'error')}" if found.errored else ""
    if found.p_value is None:
        return counts
    rate = f"win rate {estimate(found.win_rate, found.interval)}, p = {found.p_value:.3g}"
    return f"{counts}; {rate}; first position picked {percent(found.first_position_rate)}"


def audit(found: Audit) -> str:
    if found.status == "strong only":
        return "few cases, so the strong judge decided them all"
    parts = []
    if found.sampled:
        parts.append(f"{found.overturned} of {found.sampled} overturned ({percent_range(found.interval)})")
    if found.cause == "gate":
        parts.append("that could tip a gate")
    parts.append(f"{percent(found.escalated_share)} went to the strong judge")
    if found.saved_usd is not None:
        more = f"cost {dollars(-found.saved_usd)} more than strong-only"
        parts.append(f"saved {dollars(found.saved_usd)}" if found.saved_usd >= 0 else more)
    return "; ".join(parts)


def meaning(comparison: Comparison) -> str:
    if comparison.difference is None or comparison.p_value is None:
        return "Nothing can be said."
    if comparison.p_value < ALPHA:
        seen = f"Significantly {'better' if comparison.difference > 0 else 'worse'}"
        size = comparison.detectable
        return f"{seen}; these cases can show a change from {size * 100:.1f} points." if size else f"{seen}."
    if comparison.detectable is None:
        return "No significant change, but these are too few cases to show one."
    return (
        f"No significant change; one under {comparison.detectable * 100:.1f} points could have been missed."
    )
