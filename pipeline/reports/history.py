"""Runs, a line each."""

from ...schemas.base import Json
from ...schemas.run import Run
from ..store.browsing import Browsable
from ..store.store import Store
from . import wording
from .layout import table


def history_record(store: Store, run: Run) -> Json:
    results = Browsable(store.db, run)
    rates, usage = results.figures()
    return {
        "run_id": run.id,
        "suite": run.spec.suite.name,
        "status": run.verdict or ("running" if store.is_driven(run) else "interrupted"),
        "started_at": run.started_at,
        "pass_rates": {name: rate.pass_rate for name, rate in rates.items()},
        "cost_usd": usage and usage.cost_usd,
        "origin": run.spec.origin and run.spec.origin.model_dump(),
        "answered_as": sorted({name for part in usage.parts for name in part.answered_as}) if usage else [],
        "pinned": run.pinned,
        "simulated": results.simulated,
        "rescored_from": run.spec.outputs_from,
    }


def render_history(records: list[Json]) -> str:
    if not records:
        return "No runs yet."
    rows = [
        (
            record["run_id"],
            record["suite"],
            record["status"],
            ", ".join(f"{name} {wording.percent(rate)}" for name, rate in record["pass_rates"].items()),
            wording.dollars(record["cost_usd"]),
            ", ".join(
                note.partition("_")[0] for note in ("pinned", "simulated", "rescored_from") if record[note]
            ),
        )
        for record in records
    ]
    return "\n".join(table([("run", "suite", "status", "pass rates", "cost", ""), *rows], indent=""))
