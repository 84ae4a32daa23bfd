"""The sheets that people fill in: the blind one, and the list of disagreements."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import get_args

from ...schemas.calibration import Disagreement
from ...schemas.review import Cause, Label
from ..reports.cases import readable
from ..reports.spreadsheet import fitted, write_sheet
from ..store.results import Results
from .items import Item, Items
from .picking import Pick, picked_item

SHOWN_COLUMNS = ("input", "reference", "output", "criteria")
_OF_ANSWER = ("steps_taken", "output", "note")
_OF_OUTPUT = ("retrieved", *_OF_ANSWER, "crash", *(f"{name}_{side}" for side in "AB" for name in _OF_ANSWER))


def write_review_sheet(results: Results, picks: Iterable[Pick], path: Path, person: str = "") -> None:
    rows = ((pick.id, *shown_cells(picked_item(results, pick)), "", "", person) for pick in picks)
    header = ("item", *SHOWN_COLUMNS, "label", "note", "reviewer")
    write_sheet(path, header, rows, wide=SHOWN_COLUMNS, choices={"label": get_args(Label)})


def write_disagreements(results: Results, disagreements: Sequence[Disagreement], path: Path) -> None:
    waiting = {found.item: found for found in disagreements}
    rows = (
        (
            item.id,
            item.case.id,
            item.scorer,
            *shown_cells(item),
            "\n".join(
                f"{name}: {label} {labelled.notes.get(name, '')}".strip()
                for name, label in found.labels.items()
            ),
            fitted(f"{found.judge}: {found.reason}"),
            found.cause,
            labelled.cause_note,
        )
        for item, labelled in Items(results).labelled()
        if (found := waiting.pop(item.id, None))
    )
    header = ("item", "case_id", "scorer", *SHOWN_COLUMNS, "people", "judge", "cause", "note")
    write_sheet(path, header, rows, wide=(*SHOWN_COLUMNS, "judge"), choices={"cause": get_args(Cause)})


def shown_cells(item: Item) -> list[str]:
    """The text for each of SHOWN_COLUMNS."""
    shown = item.shown
    reference = [name for name in shown if name not in ("input", *_OF_OUTPUT)]
    cells = (
        _sections(item, ["input"]),
        _sections(item, reference),
        _sections(item, _OF_OUTPUT),
        item.criteria,
    )
    return [fitted(cell) for cell in cells]


def _sections(item: Item, names: Sequence[str]) -> str:
    parts = {name: readable(item.shown[name]) for name in names if name in item.shown}
    if list(parts) in (["input"], ["output"]):
        return "".join(parts.values())
    return "\n\n".join(f"[{name}]\n{text}" for name, text in parts.items())
