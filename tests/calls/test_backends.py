"""One set of tests for the ledger and the cache, in one process and through Redis."""

import asyncio
import pickle
import random
import sqlite3
from dataclasses import replace
from types import SimpleNamespace

import pytest
from servers import RedisServer

from evalfleet.workers.calls.cache import DiskCache
from evalfleet.workers.fleet.cache import SharedCache
from evalfleet.workers.fleet.ledger import RedisLedger
from evalfleet.workers.fleet.link import Link
from evalfleet.workers.limiter.ledger import SLACK_S, LocalLedger
from evalfleet.workers.limiter.pace import Knowledge


@pytest.fixture
def run():
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture(params=["local", "redis"])
def client(request, run):
    if request.param == "local":
        yield None
        return
    connection = Link(request.getfixturevalue("redis_server").url).async_client()
    yield connection
    run(connection.aclose())


@pytest.fixture
def ledger(client):
    return RedisLedger(client) if client else LocalLedger()


def test_calls_are_spaced_by_their_tightest_limit(run, ledger):
    calls = [{"requests": 10, "tokens": 1}, {"requests": 10, "tokens": 50}, {"requests": 10}, {"tokens": 1}]

    view, delays = run(ledger.book("q", calls, {}, 3))

    assert delays == pytest.approx([0, 10 - SLACK_S, 20 - SLACK_S, 60 - 2 * SLACK_S], abs=1e-3)
    assert (view.sent, view.earned) == (4, 3)
    assert run(ledger.book("another", calls[:1], {}, 0))[1] == [0]


def test_settling_gives_back_unused_tokens_but_never_builds_up_a_burst(run, ledger):
    began = run(ledger.book("q", [{"tokens": 1000}], {}, 0))[0].now
    view, delays = run(ledger.book("q", [{"tokens": 100}], {"tokens": -900}, 0))
    assert view.now + delays[0] - began == pytest.approx(100 - SLACK_S, abs=1e-3)

    _, delays = run(ledger.book("q", [{"tokens": 100}] * 2, {"tokens": -1e6}, 0))
    assert delays == pytest.approx([0, 100 - SLACK_S], abs=1e-3)


def test_a_pause_stops_everyone_and_only_one_amendment_wins(run, ledger):
    view, _ = run(ledger.book("q", [], {}, 0))
    paused = Knowledge(limits={"tokens": 1e6 / 3, "requests": 60.0}, paused_until=view.now + 100)

    assert run(ledger.amend("q", view.knowledge, paused))
    assert not run(ledger.amend("q", view.knowledge, Knowledge(pace=1)))

    view, delays = run(ledger.book("q", [{"requests": 1}], {}, 0))
    assert (delays, view.knowledge, view.sent) == ([], paused, 0)
    assert run(ledger.amend("q", view.knowledge, replace(paused, paused_until=0)))
    assert run(ledger.book("q", [{"requests": 1}], {}, 0))[1] == [0]


def test_a_pause_earns_no_burst(run, ledger):
    view, _ = run(ledger.book("q", [], {}, 0))
    run(ledger.amend("q", view.knowledge, Knowledge(paused_until=view.now)))

    later, delays = run(ledger.book("q", [{"pace": 100}] * 2, {}, 0))

    assert later.now + delays[1] >= view.now + 100 - 1e-3


def test_both_ledgers_give_the_same_delays_for_any_bookings(run, redis_server, monkeypatch):
    client, chance, clock = Link(redis_server.url).async_client(), random.Random(0), SimpleNamespace()
    monkeypatch.setattr("evalfleet.workers.limiter.ledger.time", clock)
    monkeypatch.setattr("evalfleet.workers.fleet.ledger.LINGER_S", 0)
    shared, local = RedisLedger(client), LocalLedger()

    def seconds(least):
        kinds = chance.sample(["requests", "tokens", "pace"], chance.randint(0, 3))
        return {kind: chance.uniform(least, 0.2) for kind in kinds}

    for turn in range(400):
        quota = f"q{turn // 20}"
        booking = quota, [seconds(0) for _ in range(chance.randrange(4))], seconds(-0.4), turn
        view, delays = run(shared.book(*booking))
        clock.monotonic = lambda view=view: view.now
        own_view, own_delays = run(local.book(*booking))
        assert delays == pytest.approx(own_delays, abs=1e-4)
        assert view == replace(own_view, since=view.since)
        if chance.random() < 0.1:
            paused = Knowledge(paused_until=view.now + 0.001)
            assert all(run(ledger.amend(quota, view.knowledge, paused)) for ledger in (shared, local))
    run(client.aclose())


def test_the_cache_returns_what_was_put_until_it_expires(run, client, tmp_path):
    def opened(folder):
        disk = DiskCache(tmp_path / folder)
        return SharedCache(disk, client, 2**20) if client else disk

    async def scenario():
        cache = opened("first")
        cache.put("lasting", b"\x00" * 100_000, 60)
        cache.put("brief", b"soon gone", 0.01)
        assert await cache.get("lasting") == b"\x00" * 100_000
        await cache.close()
        await asyncio.sleep(1.1 if client else 0.02)
        cache = opened("second" if client else "first")
        found = [await cache.get(key) for key in ("lasting", "brief", "unknown")]
        await cache.close()
        return found

    assert run(scenario()) == [b"\x00" * 100_000, None, None]


@pytest.mark.parametrize(("stated", "server_options"), [(2**20, ()), (2**30, ("--maxmemory", "6mb"))])
def test_a_full_shared_cache_evicts_its_oldest_and_leaves_room_for_the_queue(
    run, tmp_path, stated, server_options
):
    async def fill(url):
        client = Link(url).async_client()
        cache = SharedCache(DiskCache(tmp_path), client, stated)
        for n in range(2000):
            cache.put(f"key{n}", b"x" * 5000, 60)
            if n % 20 == 0:
                await cache.get("unknown")
        await cache.close()
        await client.aclose()

    with RedisServer(tmp_path, *server_options) as redis:
        run(fill(redis.url))

        assert redis.client.exists("evalfleet:cache:key1999") and not redis.client.exists(
            "evalfleet:cache:key0"
        )
        assert sum(map(redis.client.memory_usage, redis.client.keys())) <= min(stated, 3 * 2**20)
        assert redis.client.rpush("queue", b"x" * 100_000) == 1


class _Tripwire:
    def __reduce__(self):
        return pytest.fail, ("the cache unpickled a row",)


@pytest.mark.parametrize(
    "tampering", ["mode = 4, value = ?", "mode = 2, value = ?, filename = '../precious'"]
)
def test_a_tampered_row_is_a_miss(run, tmp_path, tampering):
    (tmp_path / "precious").write_text("keep")

    async def scenario():
        cache = DiskCache(tmp_path)
        cache.put("key", b"value", 60)
        await asyncio.sleep(0)
        with sqlite3.connect(tmp_path / "cache/cache.db") as db:
            assert db.execute(f"UPDATE Cache SET {tampering}", (pickle.dumps(_Tripwire()),)).rowcount == 1
        found = await cache.get("key")
        cache.put("key", b"new", 60)
        await cache.close()
        return found

    assert run(scenario()) is None
    assert (tmp_path / "precious").exists()
