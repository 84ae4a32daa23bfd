"""The times that a cron line stands for.

Celery's crontab wants both the day of the month and the day of the week to match, where cron wants
either. cronsim follows Debian's cron in that, and around daylight saving.
"""

import time
from datetime import datetime
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from ...schemas.errors import FieldError, choices

_ALIASES = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}


class Cron:
    """Times are in seconds since 1970, which no change of the clocks makes ambiguous."""

    def __init__(self, line: str, timezone: str) -> None:
        self._line = _ALIASES.get(line, line)
        try:
            self._zone = ZoneInfo(timezone)
        except (KeyError, ValueError, OSError):
            names = available_timezones()
            fix = choices(timezone, names)
            fix = fix if fix.endswith("?") else "write a name such as UTC or Asia/Tokyo"
            raise FieldError(("timezone",), f"there is no time zone '{timezone}'; {fix}") from None
        try:
            self.after(time.time())
        except (CronSimError, StopIteration) as error:
            form = 'write minute, hour, day of month, month and day of week, as in "0 2 * * *"'
            raise FieldError(("cron",), f"{str(error).lower() or 'no date matches'}; {form}") from None

    def after(self, moment: float) -> float:
        slots = CronSim(self._line, datetime.fromtimestamp(moment, self._zone))
        return next(slot for slot in map(datetime.timestamp, slots) if slot > moment)

    def latest(self, first: float, now: float) -> float:
        """The last slot from `first` up to `now`. It halves the gap, so long downtime costs nothing."""
        while self.after(first) <= now:
            middle = (first + now) / 2
            if (slot := self.after(middle)) <= now:
                first = slot
            else:
                now = middle
        return first

    def local(self, slot: float) -> str:
        return datetime.fromtimestamp(slot, self._zone).isoformat()
