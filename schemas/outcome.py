"""A case's results without their text: small enough to aggregate by the million.

As stored, an outcome is two lines of JSON. The first names its trials and their scores, and is the same for most
cases of a run. The second holds its cells: a status and a length for each trial, and after them a status, a value
and a note for each of its scores. A profile is split in the same way. So table.py can read many at once.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple, get_args

import orjson

from .judges import Confidence, Tier
from .trial import Score, Status, Trial
from .work import Profile

STATUSES: tuple[Status, ...] = get_args(Status)
CODES = {status: code for code, status in enumerate(STATUSES)}
PASS, FAIL, ERROR, SKIPPED = CODES["pass"], CODES["fail"], CODES["error"], CODES["skipped"]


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
    play: Play | None = None

    @property
    def verdict(self) -> float | None:
        """1 for a pass or a win, 0.5 for a tie, 0 for a failure or a loss."""
        return _verdict(self.status, self.value, self.play is not None)


def game_name(scorer: str, rivals: list[str], rival: str) -> str:
    """The name of a pairwise score: the scorer's own against the first rival."""
    return scorer if rival == rivals[0] else f"{scorer}@{rival}"


def _verdict(status: Status, value: float | None, pairwise: bool) -> float | None:
    if status not in ("pass", "fail"):
        return None
    return value if pairwise else float(status == "pass")


def encode_outcome(trials: list[Trial]) -> str:
    layout: list[tuple[str, dict[str, int]]] = []
    cells: list[object] = []
    for trial in trials:
        advisory, length_at = {}, len(cells) + 1
        cells += (CODES[trial.status], 0)
        for name, score in trial.scores.items():
            advisory[name] = +score.advisory
            if score.tier:  # only a judge could be swayed by length
                cells[length_at] = len(trial.output.text).bit_length()
            cells += (CODES[score.status], score.value, _note(score) if score.tier or score.game else "")
        layout.append((trial.target, advisory))
    return (orjson.dumps(layout) + b"\n" + orjson.dumps(cells)[1:-1]).decode()


def joined_outcomes(*parts: tuple[str, Mapping[str, str]]) -> str:
    """Each outcome comes with new names for its targets. The others' name is empty."""
    layout, cells = [], []
    for outcome, names in parts:
        trials, _, own = outcome.partition("\n")
        layout += [(names.get(target, ""), scores) for target, scores in orjson.loads(trials)]
        cells.append(own)
    return f"{orjson.dumps(layout).decode()}\n{','.join(cells)}"


def _note(score: Score) -> str:
    """The fields of a `Mark` from `tier` on."""
    game, cheap = score.game, score if score.tier == "cheap" else score.cheap
    sure = _verdict(cheap.status, cheap.value, bool(game)) if cheap and cheap.confidence != "low" else None
    play = game and (game.against, game.longer, game.picks, game.first_picks)
    return orjson.dumps((score.tier, score.confidence, sure, bool(score.cheap), play)).decode()


@lru_cache(maxsize=4096)
def decode_mark(advisory: bool, status: int, value: float | None, note: str) -> Mark:
    tier, confidence, cheap, escalated, play = orjson.loads(note or "[null, null, null, false, null]")
    return Mark(STATUSES[status], value, advisory, tier, confidence, cheap, escalated, play and Play(*play))


def encode_profile(profile: Profile) -> str:
    kind = (profile.dataset, profile.scorers, profile.judged, profile.pairwise, bool(profile.weight))
    drawn = (profile.weight, profile.stratum, profile.feedback) if profile.weight else None
    return (orjson.dumps(kind) + b"\n" + orjson.dumps((profile.tags, profile.segments, drawn))).decode()


@lru_cache(maxsize=4096)
def decode_profile(text: str, strong: str | None = None) -> Profile:
    (dataset, scorers, judged, pairwise, _), (tags, segments, drawn) = map(orjson.loads, text.split("\n"))
    weight, stratum, feedback = drawn or (0, (), ())
    return Profile(
        dataset=dataset,
        tags=tuple(tags),
        scorers=tuple(scorers),
        segments=tuple(segments),
        judged=tuple(judged),
        pairwise=tuple(pairwise),
        strong=tuple(orjson.loads(strong).items()) if strong else (),
        weight=weight,
        stratum=tuple(stratum),
        feedback=tuple(feedback),
    )
