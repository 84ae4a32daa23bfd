"""What came of sampling production logs."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from .base import Json, Model


class Unusable(Model):
    reason: str
    count: int = 0
    places: list[str] = Field(default_factory=list)
    """The first few, as file:line. Never their text, which is not masked."""


class StratumSize(Model):
    stratum: Json
    requests: int
    sampled: int


class SampleReport(Model):
    sampled: int
    requests: int
    """Distinct usable requests in the window."""
    duplicates: int
    outside_window: int
    since: datetime | None
    until: datetime | None
    unusable: list[Unusable]
    strata: list[StratumSize]
    balanced_by: list[str]
    """The strata that the size left room for."""
    masking: Literal["full", "patterns only"]
    masked: dict[str, int]
    """Cases, by the kind of data masked in them."""
    skipped_languages: dict[str, int]
