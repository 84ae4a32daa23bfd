"""Charts as inline SVG. Their colours come from the style sheet, so they follow light and dark."""

import time
import xml.etree.ElementTree as ET
from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any, NamedTuple

import leather
from leather import theme
from markupsafe import Markup

from ...schemas.summary import Comparison, Interval
from ..statistics.intervals import ALPHA
from ..store.browsing import PastRun
from . import wording

COLOURS = 6
_WIDTH = 440
theme.background_color, theme.margin = "none", 0.03
theme.tick_color, theme.zero_color, theme.label_color = "var(--line)", "var(--muted)", "var(--muted)"
theme.tick_font_family, theme.tick_font_size, theme.tick_font_char_width = "inherit", 13, 7
theme.legend_font_char_height = theme.legend_gap = 0


class _Estimate(NamedTuple):
    x: Any
    y: Any
    interval: Interval
    colour: str
    title: str


class _Whiskers(leather.Shape):
    """A dot on its interval, which leather has no shape for."""

    def __init__(self, *, upright: bool) -> None:
        self._upright = upright

    def validate_series(self, series: Any) -> None:
        """Any will do: the rows are ours."""

    def legend_to_svg(self, series: Any, palette: Any) -> list[Any]:
        return []

    def to_svg(self, width: int, height: int, x_scale: Any, y_scale: Any, series: Any, palette: Any) -> Any:
        def place(x: Any, y: Any) -> tuple[str, str]:
            return f"{x_scale.project(x, 0, width):.1f}", f"{y_scale.project(y, height, 0):.1f}"

        group = ET.Element("g", {"class": "whiskers"})
        for x, y, interval, colour, title in (datum.row for datum in series.data()):
            (x1, y1), (x2, y2) = (place(x, end) if self._upright else place(end, y) for end in interval)
            mark, (cx, cy) = ET.SubElement(group, "g", fill=colour, stroke=colour), place(x, y)
            ET.SubElement(mark, "title").text = title
            ET.SubElement(mark, "line", x1=x1, y1=y1, x2=x2, y2=y2)
            ET.SubElement(mark, "circle", cx=cx, cy=cy, r="3.5")
        return group


class _Line(leather.Line):
    """The page gives the legend, where long names can wrap."""

    legend_to_svg = _Whiskers.legend_to_svg  # pyright: ignore[reportAssignmentType]


def differences(parts: Sequence[Comparison]) -> Markup:
    """From the top down. Only a change that is significant gets a colour."""
    rows = []
    for number, part in enumerate(reversed(parts)):
        if part.difference is not None and part.interval and part.p_value is not None:
            significant = (part.p_value if part.adjusted_p_value is None else part.adjusted_p_value) < ALPHA
            colour = "muted" if not significant else "pass" if part.difference > 0 else "fail"
            title = f"{wording.scope_name(part)}: {wording.change(part)}"
            rows.append(_Estimate(part.difference, str(number), part.interval, f"var(--{colour})", title))
    names = [wording.one_line(wording.scope_name(part), 28) for part in reversed(parts)]
    reach = max(abs(end) for row in rows for end in row.interval)
    edge = next((step for step in (0.01, 0.02, 0.04, 0.1, 0.2, 0.4, 0.6) if reach <= step), 1)
    chart = leather.Chart()
    chart.add_x_scale(-edge, edge)
    chart.add_x_axis([edge * n / 2 for n in range(-2, 3)], lambda x, *_: f"{x * 100:+.3g}" if x else "0")
    chart.add_y_axis(tick_formatter=lambda number, *_: names[int(number)])
    chart.add_series(leather.Series(rows), _Whiskers(upright=False))
    return _svg(chart, 50 + 24 * len(rows), "Differences in pass rate, in points, with 95% intervals")


def trend(runs: Sequence[PastRun], targets: Sequence[str]) -> Markup:
    chart, estimates = leather.Chart(), []
    for number, target in enumerate(targets):
        points: list[tuple[float, float | None]] = []
        for index, run in enumerate(runs):
            rate, x = run.targets.get(target), index + 0.06 * (number - (len(targets) - 1) / 2)
            points.append((x, rate.pass_rate if rate else None))
            if rate and rate.interval:
                title = f"{target}, run {run.id}: {wording.percent(rate.pass_rate)}"
                estimates.append(_Estimate(x, rate.pass_rate, rate.interval, _colour(number), title))
        if any(y is not None for _, y in points):
            chart.add_series(leather.Series(points), _Line(_colour(number)))
    if not estimates:
        return Markup()
    floor = min(int(min(one.interval[0] for one in estimates) * 5) / 5, 0.8)
    one_day = len({time.gmtime(run.started_at)[:3] for run in runs}) == 1
    dates = [time.strftime("%H:%M" if one_day else "%b %d", time.gmtime(run.started_at)) for run in runs]
    chart.add_x_scale(-0.5, len(runs) - 0.5)
    chart.add_x_axis(list(range(0, len(runs), ceil(len(runs) / 5))), lambda index, *_: dates[index])
    _percent_axis(chart, floor)
    chart.add_series(leather.Series(estimates), _Whiskers(upright=True))
    return _svg(chart, 210, "Pass rates over runs, with 95% intervals")


def histogram(counts: Mapping[str, Sequence[int]], targets: Sequence[str]) -> Markup:
    """Each target's share of scores by value, since targets may differ in how many they have."""
    bins = len(next(iter(counts.values())))
    rows = [
        (f"{place} {number}", counts[target][place] / sum(counts[target]) if target in counts else 0, number)
        for place in range(bins)
        for number, target in enumerate(targets)
    ]
    chart, middle = leather.Chart(), len(targets) // 2
    ticks = {f"{place} {middle}": f"{place / (bins - 1):g}" for place in (0, bins // 2, bins - 1)}
    chart.add_x_axis(list(ticks), lambda tick, *_: ticks[tick])
    _percent_axis(chart, 0)
    chart.add_columns(rows, fill_color=lambda datum: _colour(datum.row[2]))
    return _svg(chart, 140, "Share of scores by value", 300)


def _percent_axis(chart: leather.Chart, floor: float) -> None:
    chart.add_y_scale(floor, 1)
    chart.add_y_axis([floor, (floor + 1) / 2, 1], lambda share, *_: f"{share:.0%}")


def _colour(number: int) -> str:
    return f"var(--series{number % COLOURS})"


def _svg(chart: leather.Chart, height: int, label: str, width: int = _WIDTH) -> Markup:
    root = ET.Element("svg", {"viewBox": f"0 0 {width} {height}", "role": "img", "aria-label": label})
    root.append(chart.to_svg_group(width, height))
    return Markup(ET.tostring(root, encoding="unicode"))  # ElementTree has escaped the text
