"""Takes a case and what is known of it, and works out what is missing.

A first run, a resume and a rescore are all this one call, in one process or on a fleet.
"""

import asyncio
import logging
from collections.abc import Awaitable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import TypeVar

from ..schemas.base import digest, storable
from ..schemas.case import Case
from ..schemas.errors import CallFailed, RunStopped
from ..schemas.outcome import game_name
from ..schemas.trial import Game, Output, Score, Trial, trial_status
from ..schemas.work import Job, Result
from .calls.caller import Caller, timed
from .judges.games import LOSS, TIE, WIN, game_score, opponent
from .judges.judged import Judged
from .plan import Plan
from .scorer import Subject
from .steps import Step
from .turns import at_turn
from .user_threads import describe

T = TypeVar("T")
log = logging.getLogger(__name__)


class Engine:
    def __init__(self, plan: Plan, caller: Caller) -> None:
        self.plan = plan
        self.caller = caller
        self._live = [
            (name, repeat) for name in plan.live_targets for repeat in range(plan.spec.suite.repeats)
        ]
        self._rivals = plan.spec.rivals

    async def evaluate(self, job: Job) -> Result:
        steps = self.plan.steps_for(job.dataset, job.case)
        timed.set(steps.timed)
        alone = steps.of_one_output
        known = {(trial.target, trial.repeat): trial for trial in job.known} if job.known else {}
        trials = [self._trial(job, alone, *key, known.pop(key, None), live=True) for key in self._live]
        if known:
            trials += [self._trial(job, alone, *key, trial, live=False) for key, trial in known.items()]
        done = await _together(trials)
        if steps.pairwise:
            await self._add_games(job, steps.pairwise, done)
        return Result(position=job.position, revision=job.revision, trials=done)

    async def _trial(
        self, job: Job, steps: list[Step], target: str, repeat: int, known: Trial | None, *, live: bool
    ) -> Trial:
        if known and not (live and known.output.error):
            output, known_scores = known.output, known.scores
        else:
            output, known_scores = await self._answer(job, target, repeat), {}
        scores: dict[str, Score] = {}
        waiting: dict[str, Awaitable[Score]] = {}
        for step, following in zip_longest(steps, steps[1:]):
            name, scorer = step.name, step.scorer
            earlier = _reusable(known_scores.get(name), step, job) if known_scores else None
            subject = Subject(name, job.case, output, repeat, self.caller, earlier, name in job.strong)
            scoring = self._score(step, subject, _blocked(step, output, scores))
            if scorer.waits:
                waiting[name] = scoring
            else:
                scores[name] = await scoring
            if waiting and (following is None or following.stage != step.stage):
                scores.update(zip(waiting, await _together(list(waiting.values())), strict=True))
                waiting.clear()
        scores = {step.name: scores[step.name] for step in steps}  # not in the order of arrival
        return Trial(
            target=target, repeat=repeat, status=trial_status(scores.values()), output=output, scores=scores
        )

    async def _answer(self, job: Job, target: str, repeat: int) -> Output:
        try:
            return await self.plan.targets[target].answer(job.case, target, repeat, self.caller)
        except (CallFailed, RunStopped) as error:
            return Output(error=str(error), transient=error.transient)
        except Exception as error:
            return Output(error=_unexpected(error, job.case.id))

    async def _add_games(self, job: Job, steps: list[Step], trials: list[Trial]) -> None:
        """Each repeat meets the same repeat of each rival. The score goes to the later target's trial."""
        repeats: dict[str, list[Trial]] = {}
        for trial in sorted(trials, key=lambda trial: trial.repeat):
            repeats.setdefault(trial.target, []).append(trial)
        games = [
            (
                step,
                game_name(step.name, rivals, rival),
                trial,
                opponent(trial, repeats[rival]),
            )
            for step in steps
            for target, rivals in self._rivals.items()
            for trial in repeats.get(target, ())
            for rival in rivals
            if rival in repeats  # else the case is new, or was edited, since the baseline run
        ]
        scores = await _together([self._game(job, *game) for game in games])
        for (_, name, trial, _), score in zip(games, scores, strict=True):
            trial.scores[name] = score

    async def _game(self, job: Job, step: Step, name: str, trial: Trial, rival: Trial) -> Score:
        ours, theirs = trial.output, rival.output
        rival_digest = digest([theirs.text, theirs.messages, theirs.finish])[:12]
        before = next((old for old in job.known if old.output is ours), None)
        known = _reusable(before and before.scores.get(name), step, job)
        if not (known and known.game and known.game.rival_digest == rival_digest):
            known = None
        subject = Subject(
            step.name, job.case, ours, trial.repeat, self.caller, known, step.name in job.strong, theirs
        )
        score = await self._score(step, subject, _forfeit(step, trial, rival))
        longer = (len(ours.text) > len(theirs.text)) - (len(ours.text) < len(theirs.text))
        facts = {"against": rival.target, "rival_digest": rival_digest, "longer": longer}
        score.game, score.advisory = (score.game or Game()).model_copy(update=facts), True
        return score

    async def _score(self, step: Step, subject: Subject, foregone: Score | None) -> Score:
        turn = step.scorer.turn
        try:
            score = foregone or await self.measure(step, _at_turn(subject, turn) if turn else subject)
        except (CallFailed, RunStopped) as error:
            score = Score.of_error(error)
        except Exception as error:
            score = Score(status="error", reason=_unexpected(error, subject.case.id))
        score.fingerprint = step.fingerprint
        if score.advisory != step.scorer.advisory:
            score.advisory = step.scorer.advisory
        return score

    def measure(self, step: Step, subject: Subject) -> Awaitable[Score]:
        return step.scorer.score(subject)


def _reusable(score: Score | None, step: Step, job: Job) -> Score | None:
    if score is None or score.fingerprint != step.fingerprint or score.status == "skipped":
        return None
    # From another run only verdicts are kept: a function may read files that no fingerprint covers.
    return score if job.revision or isinstance(step.scorer, Judged) else None


def _blocked(step: Step, output: Output, scores: dict[str, Score]) -> Score | None:
    if output.error:
        return Score(status="error", reason="there is no output to score")
    if output.crash:
        return Score.of(False, output.crash)
    if not step.scorer.requires:
        return None
    required = {name: scores[name].status for name in step.scorer.requires if name in scores}
    if unmet := [name for name, status in required.items() if status in ("fail", "skipped")]:
        return Score(status="skipped", reason=f"requires {unmet[0]}, which did not pass")
    if unknown := [name for name, status in required.items() if status == "error"]:
        return Score(status="error", reason=f"requires {unknown[0]}, which errored")
    return None


def _forfeit(step: Step, trial: Trial, rival: Trial) -> Score | None:
    """The result of a game that needs no judge."""
    if rival.output.error and not trial.output.error:
        return Score(status="error", reason=f"{rival.target} has no output to compare with")
    if not trial.output.error and (crash := trial.output.crash or rival.output.crash):
        return game_score(WIN if not trial.output.crash else TIE if rival.output.crash else LOSS, crash)
    return _blocked(step, trial.output, trial.scores) or _blocked(step, rival.output, rival.scores)


def _at_turn(subject: Subject, turn: int) -> Subject:
    def cut(output: Output) -> tuple[Case, Output]:
        if found := at_turn(subject.case, output, turn):
            return found
        raise CallFailed(f"the conversation has no turn {turn}")

    case, output = cut(subject.output)
    return replace(subject, case=case, output=output, rival=subject.rival and cut(subject.rival)[1])


def _unexpected(error: Exception, case_id: str) -> str:
    """A fault of our own costs one trial, not the run."""
    log.error("Unexpected error on case %r", case_id, exc_info=error)
    return storable(f"unexpected {describe(error)}")


async def _together(work: Sequence[Awaitable[T]]) -> list[T]:
    return [await work[0]] if len(work) == 1 else await asyncio.gather(*work)
