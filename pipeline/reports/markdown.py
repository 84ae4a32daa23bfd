"""A summary as Markdown for a pull request's comment or a job's summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from . import wording
from .overview import Overview
from .traffic import traffic_rows

MOST_BYTES = 60_000
"""GitHub takes 65,536 characters in a comment, and 1 MiB in a job's summary."""
_SIGNS = {"passed": "✅", "failed": "❌", "incomplete": "⚠️", "undecided": "⚠️", "not evaluated": "➖"}
_HARMLESS = re.compile(r"\(?([^\W\d_]+(-[^\W\d_]+)*|[+-]?\d{1,6}([.,]\d+)*(e-\d+)?%?|[≥≤=])\)?[,.:;]?")


def code(text: str, width: int = 120) -> str:
    """GitHub finds no markup, link, mention or emoji in a code span."""
    text = wording.one_line(text, width)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    pad = " " * ("`" in text)
    return f"{fence}{pad}{text}{pad}{fence}" if text else ""


def prose(text: str) -> str:
    """For our own sentences, which may quote the user's names. Never at the start of a line."""
    words = wording.one_line(text, 400).split()
    return " ".join(word if _HARMLESS.fullmatch(word) else code(word) for word in words)


def markdown_report(overview: Overview) -> str:
    """Lists are shortened, all alike, until it fits."""
    most = 64
    while len((text := "\n\n".join(_blocks(overview, most)) + "\n").encode()) > MOST_BYTES and most:
        most //= 2
    return text


def _blocks(overview: Overview, most: int) -> Iterator[str]:
    summary, usage = overview.summary, overview.summary.usage
    yield f"## {_SIGNS[summary.status]} {summary.status.capitalize()}: {code(summary.suite)}, {prose(summary.headline)}"
    if summary.stop_reason:
        yield f"**Stopped:** {code(summary.stop_reason, 400)}"
    if narrowing := wording.narrowing(summary.selection):
        yield f"**Limited to** {prose(narrowing)}"
    if summary.simulated:
        yield "**Simulated:** replies came from the simulator, not from a real model."
    yield from _table(
        ("Gate", "Target", "On", "Condition", "Result"),
        [
            (f"{_SIGNS[gate.status]} {gate.status}", code(gate.target or ""), code(wording.scope_name(gate)),
             prose(gate.condition), prose(gate.reason))
            for gate in overview.gates
        ],
        most,
    )  # fmt: skip
    yield from _table(
        ("Target", "Pass rate", "95% interval", "Passed", "Failed", "Errors"),
        [
            (code(name), wording.percent(rate.pass_rate), wording.percent_range(rate.interval),
             f"{rate.passed:,}", f"{rate.failed:,}", f"{rate.errored:,}")
            for name, rate in overview.rates.items()
        ],
        most,
    )  # fmt: skip
    yield from _table(
        ("Comparison", "Change (95% interval)", "Meaning"),
        [
            (f"{code(whole.candidate)} against {code(whole.baseline)}", wording.change(whole),
             wording.meaning(whole) + wording.left_out(whole))
            for whole, _ in overview.matches
        ],
        most,
    )  # fmt: skip
    traffic = [
        (code(week.dataset), code(name), prose(finding))
        for week in summary.weeks
        for name, finding in (("sample", wording.week(week)), *traffic_rows(summary, week))
    ]
    yield from _table(("Traffic", "Of", "Finding"), traffic, most)
    if summary.comparisons and (unpaired := wording.unpaired(summary.baseline)):
        yield unpaired
    yield from _table(
        ("What went wrong", "Input", "Output", "Why"),
        [
            (f"{code(one.target)} {one.kind} on {code(f'{one.dataset}/{one.case_id}')}", code(one.input),
             code(one.output), code("; ".join(f"{name}: {why}" for name, why in one.reasons.items()), 300))
            for one in summary.examples
        ],
        most,
    )  # fmt: skip
    yield from _table(("Reasons for doubt",), [(prose(notice),) for notice in summary.notices], most)
    yield from _details(overview, most)
    cached = f", {wording.counted(usage.cached, 'reply')} from the cache" if usage.cached else ""
    run = code(summary.run_id) + (f", commit {code(overview.commit)}" if overview.commit else "")
    yield f"Run {run}: {wording.counted(usage.calls, 'call')}{cached}, cost {wording.dollars(usage.cost_usd)}"


def _details(overview: Overview, most: int) -> Iterator[str]:
    summary = overview.summary
    segments = [
        (code(part.candidate), code(wording.scope_name(part)), wording.change(part),
         "-" if part.adjusted_p_value is None else f"{part.adjusted_p_value:.3g}")
        for match in overview.matches
        for part in match.parts
    ]  # fmt: skip
    yield from _folded(
        "Segments, worst first", _table(("Target", "Part", "Change", "p after Holm"), segments, most)
    )
    games = [
        (code(one.scorer), f"{code(one.candidate)} against {code(one.baseline)}", wording.contest(one))
        for one in summary.pairwise
    ]
    yield from _folded("Pairwise", _table(("Scorer", "Of", "Result"), games, most))
    judges = [
        (code(f"{one.dataset}, {one.scorer}"), one.status, wording.audit(one)) for one in summary.audits
    ]
    judges += [
        (code(one.scorer), one.reading, f"{one.tier} judge: kappa {one.kappa:.2f} on {one.items} labels")
        for one in (summary.review.judges if summary.review else ())
        if one.kappa is not None
    ]
    yield from _folded("Judges", _table(("Scorer", "State", "Evidence"), judges, most))
    models = [
        (code(wording.spender(part)), code(part.model), code(", ".join(part.answered_as)))
        for part in summary.usage.parts
    ]
    yield from _folded("Models", _table(("For", "Model", "Answered as"), models, most))


def _folded(title: str, blocks: Iterable[str]) -> Iterator[str]:
    if blocks := list(blocks):
        yield from (f"<details><summary>{title}</summary>", *blocks, "</details>")


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], most: int) -> Iterator[str]:
    if rows:
        lines = (header, ["---"] * len(header), *rows[:most])
        yield "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)
    if len(rows) > most:
        yield f"{len(rows) - most:,} more rows are left out."
