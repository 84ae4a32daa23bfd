"""HTML from one set of templates: the report as a file, and the pages that are served."""

import hashlib
import re
import time
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ...schemas.base import Json
from ...schemas.summary import Summary
from ..store.browsing import Browsable
from . import charts, wording
from .cases import ShownCase, readable
from .finding import KINDS, Census, Filter, Kinds, kinds_in
from .overview import Overview
from .progress import progress_line
from .traffic import traffic_rows

MOST_CASES, MOST_BYTES = 500, 3_000_000
TREND_RUNS = 30
_FOLDER = Path(__file__).parent / "templates"
_STYLE, _SCRIPT = ((_FOLDER / name).read_text(encoding="utf-8") for name in ("style.css", "script.js"))
# Controls that show as nothing, and those that reverse the text after them.
_UNSHOWABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202d\u202e]")


def _source(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


POLICY = (
    f"default-src 'none'; style-src {_source(_STYLE)}; script-src {_source(_SCRIPT)};"
    " img-src data:; base-uri 'none'"
)
"""Should escaping ever fail, nothing but our own style and script runs, and nothing is fetched."""

_templates = Environment(
    loader=FileSystemLoader(_FOLDER),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_shared: dict[str, Any] = {"style": Markup(_STYLE), "script": Markup(_SCRIPT), "policy": POLICY}
_templates.globals.update(_shared, wording=wording, charts=charts, KINDS=KINDS, progress_line=progress_line)
_templates.globals.update(traffic_rows=traffic_rows)
_templates.filters.update(
    readable=readable,
    percent=wording.percent,
    span=wording.percent_range,
    dollars=wording.dollars,
    line=wording.one_line,
    number="{:,}".format,
    figure=lambda value: "-" if value is None else f"{value:.2f}",
    points=lambda share: f"{share * 100:+.1f}",
    date=lambda seconds: time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds)),
    # The run's id is in the header once, and too long for every column.
    target=lambda name: name.partition("@")[0] + " (baseline run)" * ("@" in name),
)


def compile_templates() -> None:
    """So that a server's first visitor does not wait for it."""
    for name in _templates.list_templates(["html"]):
        _templates.get_template(name)


def render(template: str, **values: Any) -> str:
    return _UNSHOWABLE.sub("\ufffd", _templates.get_template(template).render(values))


def render_case(case: ShownCase, *, link: str = "", opened: bool = False) -> Markup:
    return Markup(render("case.html", shown=case, link=link, opened=opened))


def tags_of(summary: Summary) -> list[str]:
    return sorted({part.tag for part in summary.slices if part.tag})


def run_values(results: Browsable, summary: Summary, census: Census) -> Json:
    """What the file and the served page of a run have in common."""
    spec, worst = results.run.spec, []
    overview = Overview(summary, spec)
    for example in summary.examples:
        if (position := results.position_of(example.dataset, example.case_id)) is not None:
            worst.append((example, position))
    return {
        "summary": summary,
        "overview": overview,
        "targets": [*spec.borrowed, *spec.targets],
        "total": results.end,
        "census": census,
        "worst": worst,
        "past": results.trend(TREND_RUNS),
        "tags": tags_of(summary),
    }


def html_report(results: Browsable, summary: Summary) -> str:
    census = Census(results.run.spec, results.tables(), keep=MOST_CASES)
    values = run_values(results, summary, census)
    rows, kept = _chosen(results, census, [position for _, position in values["worst"]])
    return render("run.html", **values, base="", rows=rows, kept=kept, wanted=Filter(), compared=None)


def _chosen(results: Browsable, census: Census, named: Sequence[int]) -> tuple[list[Markup], Counter[str]]:
    """As many cases as fit, regressions on top, and how many of each kind that is."""
    spec = results.run.spec
    wanted: dict[int, Kinds] = {}
    for table in results.tables_at(named):
        wanted.update(zip(table.positions, kinds_in(spec, table), strict=True))
    rows: dict[tuple[int, int], Markup] = {}
    kept, size = Counter[str](), 0
    for position, kinds in (wanted | dict(census.by_interest())).items():
        if len(rows) >= MOST_CASES or (size > MOST_BYTES and position not in wanted):
            break
        rank = KINDS.index(kinds[0]) if kinds else len(KINDS)
        rows[rank, position] = row = render_case(ShownCase(spec, results.job(position), kinds))
        size += len(row.encode())
        kept.update(kinds or ("",))
    return [rows[key] for key in sorted(rows)], kept
