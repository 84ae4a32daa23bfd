"""A summary as text for a terminal: the verdict first."""

from collections import Counter
from collections.abc import Iterator, Sequence

import click

from ...schemas.summary import Comparison, Example, Slice, Summary, Usage
from ..statistics.intervals import ALPHA
from . import wording
from .layout import heading, paragraphs, table
from .traffic import traffic_rows
from .wording import one_line

_COLOURS = {"passed": "green", "failed": "red", "incomplete": "yellow", "undecided": "yellow"}
_MOST_TAGS = 8
_MOST_LISTED = 5


def render_summary(summary: Summary) -> str:
    sections = (
        _verdict,
        _gates,
        _comparisons,
        _traffic,
        _pairwise,
        _rates,
        _repeats,
        _judges,
        _examples,
        _footer,
    )
    return paragraphs(section(summary) for section in sections)


def usage_lines(usage: Usage) -> Iterator[str]:
    rows = [
        (wording.spender(part), part.model,
         wording.counted(part.calls, "call"), f"{part.cached:,} cached", wording.cost_of(part))
        for part in usage.parts
    ]  # fmt: skip
    yield from table(rows)


def _verdict(summary: Summary) -> Iterator[str]:
    verdict = click.style(summary.status.upper(), fg=_COLOURS[summary.status], bold=True)
    yield f"{verdict}  {one_line(summary.suite)}: {summary.headline}"
    if summary.goal:
        yield f"Goal: {one_line(summary.goal)}"
    if narrowing := wording.narrowing(summary.selection):
        yield f"Limited to {one_line(narrowing)}."
    if summary.stop_reason:
        yield f"Stopped: {one_line(summary.stop_reason)}"
    if summary.simulated:
        yield click.style("SIMULATED: replies came from the simulator, not from a real model.", fg="magenta")


def _gates(summary: Summary) -> Iterator[str]:
    if summary.gates:
        yield heading("Gates")
    rows = [
        (gate.status, gate.target or "", wording.scope_name(gate), f"{gate.condition}: {gate.reason}")
        for gate in summary.gates
    ]
    for gate, line in zip(summary.gates, table(rows), strict=True):
        yield line.replace(gate.status, click.style(gate.status, fg=_COLOURS.get(gate.status)), 1)


def _comparisons(summary: Summary) -> Iterator[str]:
    for whole in summary.comparisons:
        if not whole.is_whole:
            break
        yield heading(f"{whole.candidate} against {whole.baseline}")
        yield f"  {wording.change(whole)}"
        yield f"  {wording.meaning(whole)}{wording.left_out(whole)}"
        if whole.scores:
            yield f"  Mean scores: {wording.change(whole.scores)}"
        yield from table(_moved_parts(summary, whole))
    if summary.comparisons and (unpaired := wording.unpaired(summary.baseline)):
        yield f"  {unpaired}"


def _moved_parts(summary: Summary, whole: Comparison) -> list[tuple[str, str]]:
    """Each aspect, and the segments that changed significantly, worst first."""
    aspects = [part for part in summary.comparisons if part.aspect and not (part.dataset or part.tag)]
    segments = sorted(
        (part for part in summary.segment_comparisons if (part.adjusted_p_value or 0) < ALPHA),
        key=lambda part: part.difference or 0,
    )
    pair = (whole.baseline, whole.candidate)
    aspects, segments = (
        [p for p in parts if (p.baseline, p.candidate) == pair] for parts in (aspects, segments)
    )
    return [
        (
            f"· {wording.scope_name(part)}",
            wording.change(part) + (f", {part.adjusted_p_value:.3g} after Holm" if part.segment else ""),
        )
        for part in (*aspects, *segments[:_MOST_LISTED])
    ]


def _traffic(summary: Summary) -> Iterator[str]:
    for week in summary.weeks:
        yield f"{heading(week.dataset)}  {wording.week(week)}"
        yield from table(list(traffic_rows(summary, week)))


def _pairwise(summary: Summary) -> Iterator[str]:
    if summary.pairwise:
        yield heading("Pairwise")
    yield from table(
        [
            (one.scorer, f"{one.candidate} against {one.baseline}", wording.contest(one))
            for one in summary.pairwise
        ]
    )
    yield from table(
        [
            (one.scorer, f"rating of {one.target}", f"{one.rating:+.2f}",
             "({:+.2f} to {:+.2f})".format(*one.interval) if one.interval else "")
            for one in summary.ratings
        ]
    )  # fmt: skip


def _repeats(summary: Summary) -> Iterator[str]:
    rows = []
    for target, found in summary.repeats.items():
        if (k := max(found.pass_all, default=1)) > 1:
            chances = (
                f"pass@{k} {wording.percent(found.pass_at[k])}, pass^{k} {wording.percent(found.pass_all[k])}"
            )
            names = ", ".join(found.flaky_cases[:_MOST_LISTED]) + (
                ", …" if found.flaky > _MOST_LISTED else ""
            )
            rows.append((target, chances, f"{found.flaky} flaky" + (f": {names}" if names else "")))
    if rows:
        yield heading("Repeats")
    yield from table(rows)


def _judges(summary: Summary) -> Iterator[str]:
    rows: list[tuple[str, str]] = []
    for audit in summary.audits:
        state = "not audited" if audit.status == "off" else audit.status
        rows.append((f"{audit.dataset}, {audit.scorer}", f"{state}: {wording.audit(audit)}"))
        rows += [
            (f"· {one.target}" + (f" against {one.against}" if one.against else ""),
             f"the strong judge alone would give {wording.estimate(one.rate, one.interval)}")
            for one in audit.strong_rates
            if one.interval and one.interval[0] < one.interval[1]
        ]  # fmt: skip
    for one in summary.review.corrected if summary.review else ():
        if one.dataset is None and one.rate is not None:
            name = f"{one.target}, {one.scorer}" if one.scorer else one.target
            rows.append(
                (
                    name,
                    f"people would give {wording.estimate(one.rate, one.interval)}, from {one.labels} labels",
                )
            )
    if rows or summary.notices:
        yield heading("Judges" if rows or not summary.weeks else "Notes")
    yield from table(rows)
    yield from (f"  Note: {one_line(notice)}." for notice in summary.notices)


def _rates(summary: Summary) -> Iterator[str]:
    several_datasets = len({part.dataset for part in summary.slices}) > 2
    rows: list[Sequence[object]] = [
        ("", "pass rate", "95% interval", "passed", "failed", "errors", "mean", "min")
    ]
    for target in dict.fromkeys(part.target for part in summary.slices):
        parts = [part for part in summary.slices if part.target == target]
        whole = [
            part
            for part in parts
            if not (part.tag or part.scorer or part.aspect) and (several_datasets or not part.dataset)
        ]
        scorers = sorted(
            (part for part in parts if (part.scorer or part.aspect) and not part.dataset),
            key=lambda part: (not part.aspect, part.layer or ""),
        )
        tags = sorted(
            (part for part in parts if part.tag and not part.dataset), key=lambda part: part.pass_rate or 0
        )
        rows += [_rate_row(part) for part in (*whole, *scorers, *tags[:_MOST_TAGS])]
        if len(tags) > _MOST_TAGS:
            rows.append((f"· {len(tags) - _MOST_TAGS} better tags in --json", *[""] * 7))
    header, *lines = table(rows)
    yield click.style("Results" + header[len("Results") :] if header[:8].isspace() else header, bold=True)
    yield from lines


def _rate_row(part: Slice) -> Sequence[object]:
    name = part.target if part.is_whole else f"· {wording.scope_name(part)}"
    name = f"· {part.layer}: {part.scorer}" if part.layer else name
    values = ("-" if value is None else f"{value:.2f}" for value in (part.mean, part.minimum))
    rates = (wording.percent(part.pass_rate), wording.percent_range(part.interval))
    return (one_line(name, 50), *rates, part.passed, part.failed, part.errored, *values)


def _examples(summary: Summary) -> Iterator[str]:
    if summary.examples:
        yield heading("What went wrong")
    for example in summary.examples:
        yield from _example(example)
    shown = Counter(example.target for example in summary.examples)
    if any(rate.failed + rate.errored > shown[name] > 0 for name, rate in summary.targets.items()):
        yield "  `evalfleet report --out report.html` shows the rest."


def _example(example: Example) -> Iterator[str]:
    yield "  " + one_line(f"{example.target} {example.kind} on {example.dataset}/{example.case_id}", 120)
    shown = [
        (name, one_line(text, 100))
        for name, text in (("input", example.input), ("output", example.output))
        if text
    ]
    yield from table(
        [*shown, *((name, one_line(reason, 300)) for name, reason in example.reasons.items())], "    "
    )


def _footer(summary: Summary) -> Iterator[str]:
    usage = summary.usage
    if usage.parts:
        line = f"{wording.counted(usage.calls, 'call')}, cost {wording.dollars(usage.cost_usd)}"
        line += f", {wording.counted(usage.retries, 'retry')}" if usage.retries else ""
        if usage.cached:
            age = wording.duration(usage.oldest_cached_s or 0)
            saved = wording.dollars(usage.saved_usd)
            replies = wording.counted(usage.cached, "reply")
            line += f"; {replies} from the cache (up to {age} old), saving {saved}"
        yield f"{heading('Usage')}  {line}"
        yield from usage_lines(usage)
    unfinished = summary.stop_reason or any(
        one.errored for one in (*summary.targets.values(), *summary.pairwise)
    )
    yield f"Run {summary.run_id}" + (
        "; `evalfleet resume` retries what is missing or errored" if unfinished else ""
    )
