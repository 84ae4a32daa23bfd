"""Gets a worker ready for a run. The user's code may take minutes to import, so it is done on a thread."""

import asyncio
import time
from collections.abc import Callable

from ...schemas.errors import InputError
from ...schemas.fleet import FRESH_S, Shard
from ...schemas.run import RunSpec
from ..permissions import Permissions
from ..plan import Plan

LONGEST_S = 600


class SetUp:
    def __init__(self, spec: str, permissions: Permissions) -> None:
        self._plan = asyncio.create_task(asyncio.to_thread(_plan, spec, permissions))
        self.under_way: dict[asyncio.Task[Plan], float] = {}
        """The work for each shard, and when it began."""

    @property
    def hung(self) -> bool:
        """Then its thread holds the lock on the user's code, which only a new process gets back."""
        return any(time.monotonic() - began_at > LONGEST_S for began_at in self.under_way.values())

    async def plan_for(self, shard: Shard, is_wanted: Callable[[], bool]) -> Plan | None:
        """Raises InputError if this worker cannot, or may not, do what the shard asks."""
        task = asyncio.create_task(self._with_own_scorers(shard))
        self.under_way[task] = time.monotonic()
        task.add_done_callback(self.under_way.pop)
        while not (await asyncio.wait([task], timeout=FRESH_S))[0]:
            if self.hung:
                raise InputError(
                    f"its set-up took over {LONGEST_S} s; see what the suite's code does on import"
                )
            if not is_wanted():
                return None
        return task.result()

    async def _with_own_scorers(self, shard: Shard) -> Plan:
        plan = await self._plan
        if own := [job for job in shard.jobs if job.case.scorers]:
            await asyncio.to_thread(lambda: [plan.steps_for(job.dataset, job.case) for job in own])
        return plan


def _plan(spec: str, permissions: Permissions) -> Plan:
    plan = Plan(RunSpec.model_validate_json(spec), permissions)
    plan.toolbox.check_keys()
    return plan
