"""One verdict from several judges."""

from collections import Counter

from ...schemas.trial import Game, Score


def vote(votes: dict[str, Score]) -> Score:
    """Unanimous is high confidence, a majority of all seats medium, and a split low.

    An unreadable reply abstains. A failed call spoils the vote, since asking again could change it.
    """
    if failed := [score for score in votes.values() if score.status == "error" and score.detail is None]:
        return failed[0]
    cast = [score for score in votes.values() if score.status != "error"]
    choice, count = (Counter(map(_choice, cast)).most_common(1) or [(None, 0)])[0]
    games = [score.game for score in cast if score.game]
    tally = {"votes": {seat: score.model_dump(include=_KEPT) for seat, score in votes.items()}}
    if count * 2 > len(votes):
        agreeing = [score for score in cast if _choice(score) == choice]
        verdict = agreeing[0].model_copy(update={"detail": (agreeing[0].detail or {}) | tally})
        if values := [score.value for score in agreeing if score.value is not None]:
            verdict.value = sum(values) / len(values)
        verdict.confidence = "high" if count == len(votes) else "medium"
        if any(score.game and score.game.contradicted for score in agreeing):
            verdict.confidence = "low"  # a tie reached by self-contradiction is no agreement
    elif games and len(cast) == len(votes):
        verdict = Score(
            status="pass", value=0.5, reason="tie: the panel is split", detail=tally, confidence="low"
        )
    else:
        reason = (
            "the panel is split" if len(cast) == len(votes) else "too few of the panel's replies are readable"
        )
        verdict = Score(status="error", reason=reason, detail=tally, confidence="low")
    if games:
        verdict.game = Game(
            picks=sum(game.picks for game in games), first_picks=sum(game.first_picks for game in games)
        )
    return verdict


_KEPT = {"status", "value", "reason"}


def _choice(score: Score) -> object:
    return score.value if score.game else score.status
