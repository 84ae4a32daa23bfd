"""The evalfleet command with every message doubled both ways. It logs where each case is sent."""

import json
import time
from pathlib import Path

from evalfleet.pipeline.cli import main
from evalfleet.pipeline.scheduler import fleet

publish, poll = fleet.publish, fleet.Fleet._poll


def publish_twice(app, worker, shard):
    for _ in range(2):
        publish(app, worker, shard)
    cases = [f"{job['position']}.{job.get('revision', 0)}" for job in json.loads(shard)["jobs"]]
    with Path("published.jsonl").open("a") as log:
        log.write(json.dumps([time.time(), worker, cases]) + "\n")


async def poll_twice(self, **options):
    reports, complete = await poll(self, **options)
    return reports + reports, complete


if __name__ == "__main__":
    fleet.publish, fleet.Fleet._poll = publish_twice, poll_twice
    main()
