"""The scheduler's bookkeeping, under random failures."""

import random
from collections import Counter

import pytest

from evalfleet.pipeline.scheduler.dispatch import GIVEN_UP, MOST_KILLERS, MOST_LOSSES, Dispatch, killed
from evalfleet.pipeline.scheduler.transport import WINDOW_BYTES
from evalfleet.schemas.case import Case
from evalfleet.schemas.fleet import Heartbeat
from evalfleet.schemas.trial import Output, Score, Trial
from evalfleet.schemas.work import Job


def dispatch_of(count, **fields):
    jobs = (Job(position=n, dataset="d", case=Case(id=str(n)), **fields) for n in range(count))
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
    parcels = dispatch_of(100, size=size).assign([Heartbeat(id="w", concurrency=256)], 0)
    assert 0 < sum(len(parcel.jobs) for parcel in parcels) * size <= WINDOW_BYTES + size


def test_a_case_that_never_arrives_is_not_sent_for_ever():
    dispatch, sent = dispatch_of(1), 0
    for now in range(0, 1000, 10):
        if not dispatch.hopeless:
            sent += len(list(dispatch.assign([Heartbeat(id="w", at=now)], now)))
            dispatch.reconcile({"w": Heartbeat(id="w", at=now + 5)}, now + 5)

    assert sent == MOST_LOSSES and "case '0'" in dispatch.hopeless


@pytest.mark.parametrize("revision", [0, 1])
def test_a_run_that_kills_every_worker_is_hopeless_but_a_resume_gets_past_known_killers(revision):
    dispatch, given_up = dispatch_of(30, revision=revision), 0
    while not (dispatch.hopeless or dispatch.finished):
        list(dispatch.assign([Heartbeat(id="w")], 0))
        dispatch.reconcile({}, 0)
        given_up = len(dispatch.given_up)

    assert given_up == (30 if revision else MOST_KILLERS)
    assert bool(dispatch.hopeless) == (not revision)


def test_a_killer_keeps_what_this_run_had_settled_and_nothing_else():
    passed = Trial(target="a", status="pass", output=Output(text="hi"), scores={"s": Score.of(True, "")})
    cut_short = Trial(target="b", output=Output(error="interrupted", transient=True))

    def after_death(**job):
        job = Job(position=0, dataset="d", case=Case(id="0"), known=[passed, cut_short], **job)
        return killed(job, [("a", 0), ("b", 0)]).trials

    kept, blamed = after_death(revision=1)
    assert kept == passed and "killed its worker" in blamed.output.error and not blamed.transient
    for unproven, _ in (after_death(revision=0), after_death(revision=1, strong=["s"])):
        assert unproven == Trial(target="a", status="error", output=passed.output)
