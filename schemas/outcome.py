"""A case's results without their text: small enough to aggregate by the million."""

from typing import NamedTuple

import orjson

from .judges import Confidence, Tier
from .trial import Status, Trial
from .work import Profile


class Mark(NamedTuple):
    status: Status
    value: float | None = None
    advisory: bool = False
    tier: Tier | None = None
    confidence: Confidence | None = None


class Marks(NamedTuple):
    """Of one trial."""

    status: Status
    scores: dict[str, Mark]


Outcome = dict[str, list[Marks]]
"""Each target's repeats."""


class Pattern(NamedTuple):
    """Cases that came out alike, which most do."""

    profile: Profile
    outcome: Outcome | None
    """None if they never finished."""
    positions: list[int]


def encode_outcome(trials: list[Trial]) -> str:
    outcome: dict[str, list[object]] = {}
    for trial in trials:
        marks = {
            name: (score.status, score.value, score.advisory, score.tier, score.confidence)
            for name, score in trial.scores.items()
        }
        outcome.setdefault(trial.target, []).append((trial.status, marks))
    return orjson.dumps(outcome).decode()


def decode_outcome(text: str) -> Outcome:
    return {
        target: [
            Marks(status, {name: Mark(*mark) for name, mark in marks.items()}) for status, marks in trials
        ]
        for target, trials in orjson.loads(text).items()
    }


def encode_profile(profile: Profile) -> str:
    return orjson.dumps(tuple(profile)).decode()


def decode_profile(text: str) -> Profile:
    return Profile._make(tuple(part) if isinstance(part, list) else part for part in orjson.loads(text))
