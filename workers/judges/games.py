"""The result of comparing two outputs."""

from ...schemas.trial import Score, Trial

WIN, TIE, LOSS = 1.0, 0.5, 0.0
_WORDS = {WIN: "win", TIE: "tie", LOSS: "loss"}


def opponent(trial: Trial, repeats: list[Trial]) -> Trial:
    """Of a rival's repeats, in order. A baseline run may have fewer."""
    return repeats[trial.repeat % len(repeats)]


def game_score(result: float, reason: str) -> Score:
    return Score.of(result != LOSS, f"{_WORDS[result]}: {reason}", result)
