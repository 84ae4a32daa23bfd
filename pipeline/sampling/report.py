"""What a sample holds and what was left out, for a terminal."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from ...schemas.sample_report import SampleReport
from ..reports.wording import one_line
from .rejects import describe


def report_lines(report: SampleReport, out: Path) -> Iterator[str]:
    yield one_line(f"Wrote {report.sampled:,} of {report.requests:,} requests to {out}")
    names = list(report.strata[0].stratum)
    unused = ", ".join(names[len(report.balanced_by) :])
    yield one_line(
        f"Stratified by: {', '.join(report.balanced_by) or 'nothing'}"
        + (f" (too few cases for {unused})" if unused else "")
    )
    yield f"Masked ({report.masking}): {_counts(report.masked) or 'nothing found'}"
    unusable = sum(entry.count for entry in report.unusable)
    left_out = {
        "duplicates": report.duplicates,
        "outside the window": report.outside_window,
        "unusable": unusable,
    }
    yield f"Left out: {_counts(left_out)}"
    for entry in report.unusable:
        yield "  " + one_line(describe(entry, len(entry.places)))
    if report.skipped_languages:
        yield f"Cases skipped for their language: {_counts(report.skipped_languages)}"


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())
