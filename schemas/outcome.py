"""A case's results without their text: small enough to aggregate by the million."""

from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from .judges import Confidence, Tier
from .trial import Score, Status, Trial
from .work import Profile

_MOST_EXACT_CASES = 20_000
_UNSAMPLED_FIELDS = Profile._fields.index("weight")


class Play(NamedTuple):
    """Of a pairwise score; see `Game`."""

    against: str
    longer: int
    picks: int
    first_picks: int


class Mark(NamedTuple):
    status: Status
    value: float | None = None
    advisory: bool = False
    tier: Tier | None = None
    confidence: Confidence | None = None
    cheap: float | None = None
    """The cheap judge's `verdict`, if it was sure of one."""
    escalated: bool = False
    """The strong judge was asked after the cheap one."""
    length: int = 0
    """Of a judged output, in doublings."""
    play: Play | None = None

    @property
    def verdict(self) -> float | None:
        """1 for a pass or a win, 0.5 for a tie, 0 for a failure or a loss."""
        return _verdict(self.status, self.value, self.play is not None)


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


def game_name(scorer: str, rivals: list[str], rival: str) -> str:
    """The name of a pairwise score: the scorer's own against the first rival."""
    return scorer if rival == rivals[0] else f"{scorer}@{rival}"


def scorer_of(name: str, mark: Mark) -> str:
    return name.partition("@")[0] if mark.play else name


def _verdict(status: Status, value: float | None, pairwise: bool) -> float | None:
    if status not in ("pass", "fail"):
        return None
    return value if pairwise else float(status == "pass")


def _coarse(value: float | None, digits: int) -> float | None:
    """Plain fractions stay exact. Other values are rounded, so that more cases come out alike."""
    return value if not value or abs(value * 2520 % 1 - 0.5) > 0.5 - 1e-9 else round(value, digits)


def _mark(score: Score, length: int, digits: int) -> tuple[object, ...]:
    plain = (score.status, _coarse(score.value, digits), score.advisory)
    game = score.game
    if not (score.tier or game):
        return plain
    cheap = score if score.tier == "cheap" else score.cheap
    sure = _verdict(cheap.status, cheap.value, bool(game)) if cheap and cheap.confidence != "low" else None
    play = game and (game.against, game.longer, game.picks, game.first_picks)
    return (*plain, score.tier, score.confidence, sure, bool(score.cheap), length.bit_length(), play)


def encode_outcome(trials: list[Trial], cases: int = 1) -> str:
    """In a run of many `cases` values are rounded harder, and the rounding averages out."""
    digits = 9 if cases <= _MOST_EXACT_CASES else 2
    outcome: dict[str, list[object]] = {}
    for trial in trials:
        length = len(trial.output.text)
        marks = {name: _mark(score, length, digits) for name, score in trial.scores.items()}
        outcome.setdefault(trial.target, []).append((trial.status, marks))
    return orjson.dumps(outcome).decode()


def _decoded(mark: list[Any]) -> Mark:
    if isinstance(mark[-1], list):
        mark[-1] = Play(*mark[-1])
    return Mark(*mark)


def decode_outcome(text: str) -> Outcome:
    return {
        target: [
            Marks(status, {name: _decoded(mark) for name, mark in marks.items()}) for status, marks in trials
        ]
        for target, trials in orjson.loads(text).items()
    }


def encode_profile(profile: Profile) -> str:
    return orjson.dumps(tuple(profile) if profile.weight else profile[:_UNSAMPLED_FIELDS]).decode()


@lru_cache(maxsize=4096)
def decode_profile(text: str, strong: str | None = None) -> Profile:
    parts: list[Any] = [tuple(part) if isinstance(part, list) else part for part in orjson.loads(text)]
    profile = Profile(*parts)
    return profile._replace(strong=tuple(orjson.loads(strong).items())) if strong else profile
