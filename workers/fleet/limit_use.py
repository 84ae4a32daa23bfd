"""How much of each limit a process is using, for `evalfleet status`."""

import time
from collections import deque

from ...schemas.fleet import LimitUse
from ..limiter.lane import Lane

_SAMPLES = 20


class LimitWatch:
    def __init__(self) -> None:
        self._samples: deque[tuple[float, dict[str, dict[str, float]]]] = deque(maxlen=_SAMPLES)

    def sample(self, lanes: dict[str, Lane]) -> dict[str, dict[str, LimitUse]]:
        now = time.monotonic()
        self._samples.append((now, {quota: dict(lane.used) for quota, lane in lanes.items()}))
        then, before = self._samples[0]
        return {
            quota: {
                kind: LimitUse(per_minute=limit, used=max(0, taken_s) / max(now - then, 1))
                for kind, limit in lane.limits.items()
                if (taken_s := lane.used[kind] - before.get(quota, {}).get(kind, 0))
            }
            for quota, lane in lanes.items()
        }
