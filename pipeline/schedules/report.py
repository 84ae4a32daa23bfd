"""What is said about a slot, in the log and to a webhook."""

from collections import defaultdict
from collections.abc import Iterator

from ...schemas.run import Run
from ...schemas.schedule import Report, Trend
from ...schemas.summary import GateResult, Summary
from ..reports.wording import change, dollars, one_line, percent, percent_range, scope_name

_MOST_PROBLEMS = 10


def run_report(
    blank: Report, run: Run, summary: Summary | None, trends: list[Trend], last: Report | None
) -> Report:
    report = blank.model_copy(update={"run_id": run.id, "suite": run.spec.suite.name, "trends": trends})
    report = report.model_copy(update=dict(run.spec.origin or ()) | {"rechecks": run.spec.rechecks})
    if summary is None:
        report.problems = report.problems or ["cancelled"]
        return report
    report.status, report.headline, report.simulated = summary.status, summary.headline, summary.simulated
    report.targets, report.cost_usd = summary.targets, summary.usage.cost_usd
    models: defaultdict[str, set[str]] = defaultdict(set)
    for part in summary.usage.parts:
        models[part.model].update(part.answered_as)
    report.models = {model: sorted(names) for model, names in models.items() if names}
    if summary.status != "passed":
        stop = [summary.stop_reason] if summary.stop_reason and not report.problems else []
        gates = [gate_line(gate) for gate in summary.gates if gate.status in ("failed", "undecided")]
        report.problems = [*report.problems, *stop, *gates] or [summary.headline]
    report.problems += [trend_line(trend) for trend in trends if trend.status in ("declined", "undecided")]
    report.problems += [found.problem for found in report.rechecks if found.problem]
    report.problems += _new_names(report, last) if last else ()
    return report


def _new_names(report: Report, last: Report) -> Iterator[str]:
    """Also of judges, and of targets with nothing in the cache, which no recheck sees."""
    told = {name for found in report.rechecks if found.refreshed for name in found.answered_as}
    for model, names in report.models.items():
        if (old := last.models.get(model)) and (new := sorted({*names} - {*old} - told)):
            yield f"{model} now answers as {', '.join(new)}; last time it was {', '.join(old)}"


def gate_line(gate: GateResult) -> str:
    where = ", ".join(filter(None, (gate.target, scope_name(gate))))
    return f"{where}: {gate.condition} {gate.status}: {gate.reason}"


def trend_line(trend: Trend) -> str:
    changes = [f"{found.candidate} {change(found)}" for found in trend.comparisons if found.cases]
    details = "; ".join(trend.reasons or changes)
    start = f"Against the {trend.against} run {trend.run_id} ({trend.age_days:.0f} days old): {trend.status}"
    return f"{start}: {details}" if details else start


def report_lines(report: Report) -> list[str]:
    """The first is the title."""
    status = "needs attention" if report.problems and report.status == "passed" else report.status
    more = len(report.problems) - _MOST_PROBLEMS
    lines = [
        f"{report.schedule} ({report.suite}) {status}: {report.headline}",
        *report.problems[:_MOST_PROBLEMS],
        *([f"and {more} more problems"] if more > 0 else []),
        *(
            f"{name}: {percent(rate.pass_rate)} ({percent_range(rate.interval)}), {rate.errored} errors"
            for name, rate in report.targets.items()
        ),
        *(line for line in map(trend_line, report.trends) if line not in report.problems),
        *(["Simulated: the figures say nothing of real models."] if report.simulated else []),
        f"Slot {report.slot}"
        + (f", run {report.run_id}, cost {dollars(report.cost_usd)}" if report.run_id else "")
        + (
            f", commit {report.git_commit[:12]}{' with changes' * report.git_dirty}"
            if report.git_commit
            else ""
        ),
    ]
    return [one_line(line, 500) for line in lines]
