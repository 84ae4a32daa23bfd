"""What is running now."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...schemas.base import Json
from ...schemas.run import Progress
from ..store.store import Store
from .layout import table
from .progress import progress_line

if TYPE_CHECKING:
    from ..scheduler.fleet_state import FleetState


def status_record(store: Store, fleet: "FleetState | None") -> Json:
    runs = {run.id: (run.spec.suite.name, run.progress or Progress()) for run in store.running()}
    runs |= {drive.run_id: (drive.suite, drive.progress) for drive in (fleet.runs if fleet else ())}
    record: Json = {
        "runs": [
            {"run_id": name, "suite": suite, **progress.model_dump()}
            for name, (suite, progress) in runs.items()
        ]
    }
    if fleet:
        shown = {"id", "version", "state", "concurrency", "in_flight"}
        record["workers"] = [
            worker.model_dump(include=shown) | {"shards": len(worker.shards)} for worker in fleet.workers
        ]
        record["queue_depth"] = fleet.queue_depth
        record["limits"] = [
            {"quota": quota, "kind": kind, **use.model_dump()}
            for quota, kinds in fleet.limits.items()
            for kind, use in kinds.items()
        ]
    return record


def status_lines(record: Json) -> Iterator[str]:
    yield "Runs" if record["runs"] else "No run is in progress."
    yield from table(
        [
            (
                run["run_id"],
                run["suite"],
                progress_line(Progress(**{name: run[name] for name in Progress.model_fields})),
            )
            for run in record["runs"]
        ]
    )
    if "workers" not in record:
        return
    yield f"Queue: {record['queue_depth']:,} cases to go"
    yield "Workers" if record["workers"] else "No worker is alive."
    yield from table(
        [
            (
                one["id"],
                one["state"],
                f"{one['shards']} shards",
                f"{one['in_flight']} calls in flight",
                one["version"],
            )
            for one in record["workers"]
        ]
    )
    if record["limits"]:
        yield "Limits"
    yield from table(
        [
            (
                limit["quota"].partition("#")[0],
                f"{limit['per_minute']:,.0f} {limit['kind']} a minute",
                f"{limit['used']:.0%} used",
            )
            for limit in record["limits"]
        ]
    )
