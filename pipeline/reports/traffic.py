"""A sample of traffic against earlier weeks, and its users' feedback, as rows of a name and a text."""

from collections.abc import Iterator

from ...schemas.summary import Summary, Trend, Week
from ..statistics.intervals import ALPHA
from . import wording

_MOST_LISTED = 5


def traffic_rows(summary: Summary, week: Week) -> Iterator[tuple[str, str]]:
    for trend in summary.trends:
        if trend.dataset == week.dataset:
            yield from _trend_rows(trend)
    for one in week.feedback:
        name = f"feedback {one.feedback}" if one.feedback else "no feedback"
        rate = wording.estimate(one.pass_rate, one.interval)
        yield f"{one.target}, {name}", f"{wording.percent(one.share)} of traffic; pass rate {rate}"


def _trend_rows(trend: Trend) -> Iterator[tuple[str, str]]:
    part = trend.model_copy(update={"dataset": None})
    yield trend.target + ("" if part.is_whole else f", {wording.scope_name(part)}"), wording.trend(trend)
    if trend.quality and trend.mix is not None:
        yield "· quality, at the same mix", wording.quality_change(trend.quality)
        fallen = sorted(
            (one for one in trend.segments if one.p_value < ALPHA), key=lambda one: one.difference
        )
        yield from ((f"· {one.segment}", wording.quality_change(one)) for one in fallen[:_MOST_LISTED])
        moves = [
            f"{one.stratum} went from {one.before:.0%} to {one.after:.0%}"
            for one in trend.shifts[:_MOST_LISTED]
        ]
        yield "· the mix of traffic", "; ".join([f"{trend.mix * 100:+.1f} points", *moves])
    if trend.unmatched:
        yield (
            "· not compared",
            f"{wording.percent(trend.unmatched)} of traffic, in strata that earlier weeks lack",
        )
    if trend.other_instrument:
        yield "· left out", f"measured with another instrument: {', '.join(trend.other_instrument)}"
