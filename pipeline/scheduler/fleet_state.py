"""A look at a fleet from outside."""

from collections import defaultdict
from dataclasses import dataclass

from ...schemas.fleet import Drive, Heartbeat, LimitUse
from ...workers.fleet import link


@dataclass
class FleetState:
    workers: list[Heartbeat]
    runs: list[Drive]

    @property
    def queue_depth(self) -> int:
        """Cases that running runs have yet to finish. Most wait in their store, not in Redis."""
        return sum(run.progress.total - run.progress.done for run in self.runs)

    @property
    def limits(self) -> dict[str, dict[str, LimitUse]]:
        """By quota and kind, over all workers."""
        totals: defaultdict[str, dict[str, LimitUse]] = defaultdict(dict)
        for worker in self.workers:
            for quota, kinds in worker.limits.items():
                for kind, use in kinds.items():
                    totals[quota].setdefault(
                        kind, LimitUse(per_minute=use.per_minute, used=0)
                    ).used += use.used
        return dict(totals)


def read_fleet(url: str) -> FleetState:
    with link.Link(url).using() as client:
        steps = client.pipeline(transaction=False)  # which works on a full Redis too
        clock, workers, drives = steps.time().hgetall(link.WORKERS).hgetall(link.DRIVES).execute()
    now = link.seconds(clock)
    return FleetState(
        workers=[worker for worker in link.presences(Heartbeat, workers).values() if worker.is_alive(now)],
        runs=[drive for drive in link.presences(Drive, drives).values() if drive.is_alive(now)],
    )
