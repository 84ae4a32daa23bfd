"""The blind labelling page."""

from urllib.parse import urlencode

from aiohttp import web

from ...schemas.errors import InputError
from ...schemas.run import Run
from ..review.picking import Pick, Wanted, pick_items, picked_item
from ..review.sheets import SHOWN_COLUMNS, shown_cells
from ..store.labels import Given, Labels, person_name
from .visits import Visit, handler, page, redirect

_MOST_QUEUES = 200


class Desk:
    """Holds each person's place. Labels go to the store at once, so a restart loses none."""

    def __init__(self) -> None:
        self._queues: dict[tuple[str, str], list[Pick]] = {}

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/runs/{run}/label", handler(self._show)),
            web.post("/runs/{run}/label", handler(self._label)),
            web.post("/runs/{run}/label/start", handler(self._start)),
        ]

    def _start(self, visit: Visit) -> web.Response:
        """A POST, since drawing a sample is recorded."""
        run, person = visit.run(), person_name(visit.text("person"))
        if not person:
            raise InputError("give your name, so that your labels are told from other people's")
        wanted = Wanted(size=visit.number("size", Wanted.size or 0), person=person)
        self._queues[run.id, person] = pick_items(visit.store.results(run), wanted)
        for oldest in list(self._queues)[:-_MOST_QUEUES]:
            self._queues.pop(oldest, None)
        return redirect(_address(run, person, 0))

    def _label(self, visit: Visit) -> web.Response:
        run, person, at, label = visit.run(), visit.text("person"), visit.number("at"), visit.text("label")
        if label != "pass" and label != "fail":
            raise InputError("a label is pass or fail")
        Labels(visit.store.db).add(Given(visit.text("item"), person, label, visit.text("note").strip()))
        return redirect(_address(run, person, at + 1))

    def _show(self, visit: Visit) -> web.Response:
        run, person, labels = visit.run(), person_name(visit.text("person")), Labels(visit.store.db)
        values = {"suite": run.spec.suite.name, "base": f"/runs/{run.id}", "person": person}
        if (queue := self._queues.get((run.id, person))) is None:
            return page("label.html", 200, **values, size=Wanted.size)
        at = min(visit.number("at"), len(queue))
        values |= {"count": len(queue), "back": _address(run, person, at - 1)}
        if at == len(queue):
            labelled = sum(labels.label_by(pick.id, person) is not None for pick in queue)
            return page("label.html", 200, **values, labelled=labelled, run_id=run.id)
        item = picked_item(visit.store.results(run), queue[at])
        given = labels.label_by(item.id, person)
        return page(
            "label.html",
            200,
            **values,
            at=at,
            item=item.id,
            cells=dict(zip(SHOWN_COLUMNS, shown_cells(item), strict=True)),
            given=given,
            note=labels.of_suite(item.suite)[item.id].notes.get(person, "") if given else "",
            skip=_address(run, person, at + 1),
        )


def _address(run: Run, person: str, at: int) -> str:
    return f"/runs/{run.id}/label?" + urlencode({"person": person, "at": at})
