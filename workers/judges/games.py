"""The result of comparing two outputs."""

from ...schemas.trial import Score

WIN, TIE, LOSS = 1.0, 0.5, 0.0
_WORDS = {WIN: "win", TIE: "tie", LOSS: "loss"}


def game_score(result: float, reason: str) -> Score:
    return Score.of(result != LOSS, f"{_WORDS[result]}: {reason}", result)
