import asyncio
import threading

import pytest

from evalfleet.schemas.errors import InputError
from evalfleet.schemas.fleet import Shard
from evalfleet.workers.fleet import set_up


def test_a_set_up_that_never_ends_is_a_refusal(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(set_up, "_plan", lambda *_: released.wait())
    monkeypatch.setattr(set_up, "FRESH_S", 0.01)
    monkeypatch.setattr(set_up, "LONGEST_S", 0.05)

    async def wait():
        try:
            await set_up.SetUp("", None).plan_for(Shard.model_construct(jobs=[]), lambda: True)
        finally:
            released.set()

    with pytest.raises(InputError, match="set-up took over"):
        asyncio.run(wait())
