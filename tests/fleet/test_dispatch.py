"""The scheduler's bookkeeping, under random failures."""

import random
from collections import Counter

import pytest

from evalfleet.pipeline.scheduler.dispatch import GIVEN_UP, Dispatch
from evalfleet.pipeline.scheduler.transport import WINDOW_BYTES
from evalfleet.schemas.case import Case
from evalfleet.schemas.fleet import Heartbeat
from evalfleet.schemas.work import Job


def dispatch_of(count, size=0):
    jobs = (Job(position=n, dataset="d", case=Case(id=str(n)), size=size) for n in range(count))
    return Dispatch(jobs, count, trials_per_case=1)


@pytest.mark.parametrize("seed", range(20))
def test_every_case_ends_once_and_only_killers_are_given_up(seed):
    chance, count = random.Random(seed), 400
    killers = set(chance.sample(range(count), 2))
    dispatch, ended, kills = dispatch_of(count), Counter(), Counter()
    names = [f"w{n}" for n in range(chance.randint(1, 4))]
    for now in range(0, 100_000, 10):
        if dispatch.finished:
            break
        workers = {name: Heartbeat(id=name, at=now, concurrency=16) for name in names}
        list(dispatch.assign(list(workers.values()), now))
        for index, name in enumerate(names):
            held = [
                position
                for parcel in dispatch.out.values()
                if parcel.worker == name
                for position in parcel.jobs
            ]
            assert len(held) <= 32 + 8
            if killers.intersection(held):
                kills.update(killers.intersection(held))
                workers[name].state, names[index] = "died", f"{name}+"
                continue
            for position in held:
                if chance.random() < 0.8:  # the rest are lost in transit
                    dispatch.settle(position, 0)
                    dispatch.settle(position, 0)
                    ended[position] += 1
            workers[name].at = now + 5
        dispatch.reconcile(workers, now + 5)

    assert {job.position for job in dispatch.given_up} == killers
    assert ended == Counter(set(range(count)) - killers)
    assert set(kills.values()) == {GIVEN_UP}


def test_a_slow_shard_is_not_sent_again_while_its_worker_lists_it():
    dispatch, worker = dispatch_of(1), Heartbeat(id="w", at=0)
    (parcel,) = dispatch.assign([worker], 0)
    worker.at, worker.shards = 3600, {parcel.id: "drive"}

    dispatch.reconcile({"w": worker}, 3600)

    assert list(dispatch.assign([worker], 3600)) == []


def test_the_window_is_bounded_by_bytes_too():
    size = 5 * 2**20
    parcels = dispatch_of(100, size).assign([Heartbeat(id="w", concurrency=256)], 0)
    assert 0 < sum(len(parcel.jobs) for parcel in parcels) * size <= WINDOW_BYTES + size
