import time

import redis

from evalfleet.schemas.reply import Reply
from evalfleet.workers.fleet.link import CACHE_PREFIX


def test_the_shared_caches_size_follows_a_prune(project, redis_server):
    old, new = (Reply(received_at=time.time() - days * 86_400).model_dump_json() for days in (3, 0))
    with redis.Redis.from_url(redis_server.url) as client:
        client.mset({CACHE_PREFIX + "a" * 64: old, CACHE_PREFIX + "b" * 64: new})
    shared = ("--redis", redis_server.url)
    assert project.cli("cache", "--json", *shared).json["redis"]["entries"] == 2
    assert "1 cached reply" in project.cli("prune", "--days", 1, *shared).out
    assert project.cli("cache", "--json", *shared).json["redis"] == {"entries": 1, "bytes": len(new)}
    assert project.cli("cache", "clear", "--json", *shared).json["redis"]["entries"] == 0
