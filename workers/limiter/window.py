"""How many calls one process keeps in flight to one server."""

import time

_FIRST, _FEWEST_AFTER_DELAY = 32, 4
_HOLD = 200  # answers to wait after a cut before growing again


class Window:
    """Grows while answers come, and shrinks when a server shows that it has too much to do."""

    def __init__(self, ceiling: int) -> None:
        self.size = min(_FIRST, ceiling)
        self._ceiling = ceiling
        self._overloaded_share = 0.0
        self._hold = 0
        self._cut_at = 0.0

    def open(self) -> None:
        """A server with rate limits has room for whatever they allow."""
        if not self._cut_at:
            self.size = self._ceiling

    def answered(self, *, brisk: bool) -> None:
        self._overloaded_share *= 0.95
        if self._hold:
            self._hold -= 1
        elif brisk:
            self.size = min(self._ceiling, self.size + 1)

    def failed(self, *, overloaded: bool, in_flight: int) -> None:
        # A few such errors are noise. Only a run of them says that we are the cause.
        self._overloaded_share = self._overloaded_share * 0.95 + 0.05 * overloaded
        if overloaded and self._overloaded_share > 0.4:
            self._cut(max(1, in_flight - 1), _HOLD)

    def too_slow(self, admitted_at: float) -> None:
        if admitted_at > self._cut_at:  # else the last cut already answered for this call
            self._cut(max(_FEWEST_AFTER_DELAY, self.size // 2), 0)

    def _cut(self, size: int, hold: int) -> None:
        self.size, self._hold, self._cut_at = min(self.size, size), hold, time.monotonic()
