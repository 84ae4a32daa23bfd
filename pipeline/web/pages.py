"""The history, a run, its cases, and two runs compared."""

import random
from collections.abc import Callable
from concurrent.futures import wait
from itertools import islice
from typing import NamedTuple
from urllib.parse import urlencode

from aiohttp import web
from aiohttp.typedefs import Handler

from ...schemas.base import Json
from ...schemas.errors import InputError, choices
from ...schemas.summary import Summary
from ..reports.cases import ShownCase
from ..reports.finding import KINDS, Census, Filter, scan
from ..reports.history import history_record
from ..reports.html import TREND_RUNS, render_case, run_values, tags_of
from ..store.browsing import Browsable
from .comparing import Compared
from .comparisons import comparison_of
from .visits import Missing, Visit, handler, page, redirect

PAGE_CASES = 25
SEARCH_S = 0.1
_PAGE_RUNS, _MOST_TRENDS = 30, 6
_COUNTED_CASES = 2000
_COMPARE_WAIT_S = 0.2
_IN_FULL = {"longest": 1_000_000, "most": 1000}


class Viewed(NamedTuple):
    """A run, or two runs read as one."""

    results: Browsable
    summary: Summary | None
    base: str


def routes() -> list[web.RouteDef]:
    views = {"": _overview, "/cases": _cases, "/cases/{position}": _case}
    return [
        web.get("/", handler(_history)),
        web.get("/compare", handler(_compare)),
        *(
            web.get(base + path, _viewing(view))
            for base in ("/runs/{run}", "/runs/{run}/against/{baseline}")
            for path, view in views.items()
        ),
    ]


def _history(visit: Visit) -> web.Response:
    store, suite, skip = visit.store, visit.text("suite") or None, visit.number("skip")
    runs = list(islice(store.history(suite), skip, skip + _PAGE_RUNS + 1))
    latest = {run.spec.suite.name: run for run in reversed(runs) if run.phase == "finished"}
    newest = sorted(latest.values(), key=lambda run: -run.key)[:_MOST_TRENDS]
    return page(
        "history.html",
        suite=suite,
        running=store.running(),
        records=[history_record(store, run) for run in runs[:_PAGE_RUNS]],
        trends={run.spec.suite.name: Browsable(store.db, run).trend(TREND_RUNS) for run in newest},
        older=len(runs) > _PAGE_RUNS and "/?" + urlencode({"suite": suite or "", "skip": skip + _PAGE_RUNS}),
    )


def _compare(visit: Visit) -> web.Response:
    return redirect(f"/runs/{visit.run('candidate').id}/against/{visit.run('baseline').id}")


def _viewing(view: Callable[[Visit, Viewed], web.Response]) -> Handler:
    def show(visit: Visit) -> web.Response:
        store, run = visit.store, visit.run()
        if not visit.text("baseline"):
            return view(visit, Viewed(Browsable(store.db, run), store.summary(run), f"/runs/{run.id}"))
        old = visit.run("baseline")
        comparison = comparison_of(store, old, run)
        if not wait([comparison], _COMPARE_WAIT_S).done:
            message = "The cases of both runs are being paired. This page follows by itself."
            return page("message.html", 202, heading="Comparing", message=message, waiting=True)
        alignment, summary = comparison.result()
        return view(visit, Viewed(Compared(store.db, alignment), summary, f"/runs/{run.id}/against/{old.id}"))

    return handler(show)


def _overview(visit: Visit, viewed: Viewed) -> web.Response:
    results, summary, _ = viewed
    if summary is None:
        return _cases(visit, viewed)
    counted = random.Random(0).sample(range(results.end), min(results.end, _COUNTED_CASES))
    census = Census(results.run.spec, results.tables_at(counted))
    compared = results if isinstance(results, Compared) else None
    return page(
        "run.html", **run_values(results, summary, census), **_listing(visit, viewed), compared=compared
    )


def _cases(visit: Visit, viewed: Viewed) -> web.Response:
    spec = viewed.results.run.spec
    return _browsing(
        visit,
        viewed,
        _listing(visit, viewed)
        | {"total": viewed.results.end, "census": None, "targets": [*spec.borrowed, *spec.targets]}
        | {"tags": tags_of(viewed.summary) if viewed.summary else []},
    )


def _case(visit: Visit, viewed: Viewed) -> web.Response:
    results, position = viewed.results, visit.number("position")
    if position >= results.end:
        raise Missing(f"run {results.run.id} has only {results.end:,} cases")
    _, kinds = next(scan(results, Filter(), position, SEARCH_S))
    case = ShownCase(results.run.spec, results.job(position), kinds or (), **_IN_FULL)
    return _browsing(visit, viewed, {"only": render_case(case, opened=True), "base": viewed.base})


def _browsing(visit: Visit, viewed: Viewed, values: Json) -> web.Response:
    run = viewed.results.run
    state = "ended" if viewed.summary else "running" if visit.store.is_driven(run) else "interrupted"
    differing = viewed.results.differing if isinstance(viewed.results, Compared) else ()
    return page("browse.html", run=run, state=state, differing=differing, **values)


def _listing(visit: Visit, viewed: Viewed) -> Json:
    results, _, base = viewed
    wanted = Filter(*map(visit.text, Filter._fields))
    if wanted.show not in ("", *KINDS):
        raise InputError(f"no case is '{wanted.show}'; {choices(wanted.show, KINDS)}")
    rows, onward = [], None
    for position, kinds in scan(results, wanted, visit.number("start"), SEARCH_S):
        if kinds is None or len(rows) == PAGE_CASES:
            query = urlencode(
                {name: value for name, value in wanted._asdict().items() if value} | {"start": position}
            )
            onward = {"link": f"{base}/cases?{query}", "start": position, "missing": PAGE_CASES - len(rows)}
            break
        case = ShownCase(results.run.spec, results.job(position), kinds)
        if case.mentions(wanted.q):
            rows.append(render_case(case, link=f"{base}/cases/{position}"))
    return {"base": base, "rows": rows, "onward": onward, "wanted": wanted}
