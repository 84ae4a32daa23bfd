"""What to draw from production logs."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, field_validator, model_validator

from .base import Model

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        raise ValueError(f"'{name}' is not a time zone; write one such as UTC or Asia/Tokyo") from None
    return name


TimeZone = Annotated[str, AfterValidator(_known_zone)]


class Sampling(Model):
    logs: list[str] = Field(min_length=1)
    """Files, folders or glob patterns."""
    size: int = Field(ge=1)
    format: Literal["auto", "plain", "langfuse", "langsmith", "otel", "openai"] = "auto"
    columns: dict[str, str] = Field(default_factory=dict)
    """A plain log's name or dotted path for a field, as in `{input: request.text}`."""
    encoding: str = "utf-8"
    since: datetime | None = None
    until: datetime | None = None
    """The first moment that is left out."""
    last: str | None = None
    """A window such as 7d or 12h that ends at `until`, or now."""
    time_zone: TimeZone = "UTC"
    """For days, times of day, and a `since` or `until` that names no zone."""
    log_time_zone: TimeZone = "UTC"
    """For the log's timestamps that name no zone."""
    by: list[str] = Field(default_factory=list)
    """Strata besides `day_type` and `time_of_day`: `weekday`, `hour`, or any field."""
    duplicates: Literal["id", "content"] = "id"
    """What makes two rows one request: their id, or their input and output."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    patterns_only: bool = False
    """Mask with no model, which leaves most names and some addresses in the text."""
    name_models: dict[str, str] = Field(default_factory=dict)
    """A spaCy package or folder for a language, as in `{de: de_core_news_md}`."""
    skip_other_languages: bool = False
    """Leave out the cases in a language that no model covers, instead of refusing."""

    @field_validator("logs", "by", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("last")
    @classmethod
    def _a_length_of_time(cls, value: str | None) -> str | None:
        if value is not None and not re.fullmatch(r"[1-9][0-9]{0,3}[mhdw]", value):
            raise ValueError("should be a number and m, h, d or w, such as 7d")
        return value

    @model_validator(mode="after")
    def _one_window(self) -> Self:
        if self.last and self.since:
            raise ValueError("`last` and `since` both set the window's start; give only one")
        if self.since and self.until and self._placed(self.since) >= self._placed(self.until):
            raise ValueError("`since` is not before `until`; swap them")
        return self

    def window(self, now: datetime) -> tuple[datetime | None, datetime | None]:
        until = self.until and self._placed(self.until)
        if not self.last:
            return self.since and self._placed(self.since), until
        until = (until or now).astimezone(ZoneInfo(self.time_zone))
        # Days follow the wall clock, so that weekly windows meet across a change of summer time.
        clock = until if self.last[-1] in "dw" else until.astimezone(UTC)
        return clock - timedelta(**{_UNITS[self.last[-1]]: int(self.last[:-1])}), until

    def _placed(self, moment: datetime) -> datetime:
        return moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(self.time_zone))
