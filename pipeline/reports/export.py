"""A run's trials as plain records."""

from collections.abc import Iterator

from ...schemas.base import Json
from ...schemas.trial import Score, Trial
from ..store.results import NEVER_FINISHED, Results

_DOES_NOT_APPLY = Score(status="skipped", reason="does not apply to this case")


def trial_records(results: Results) -> Iterator[Json]:
    """In the order of the datasets, whatever order the results came in."""
    spec = results.run.spec
    slots = [(target, repeat) for target in spec.targets for repeat in range(spec.suite.repeats)]
    unscored = dict.fromkeys(spec.suite.scorers, _DOES_NOT_APPLY)
    for job in results.jobs():
        # Until the engine has been over them, copied trials still carry another run's scores.
        known = {(trial.target, trial.repeat): trial for trial in job.known} if job.revision else {}
        for target, repeat in slots:
            trial = known.get((target, repeat)) or Trial(target=target, repeat=repeat, output=NEVER_FINISHED)
            output = trial.output
            scores = unscored | trial.scores if trial.scores or not output.error else {}
            yield {
                "dataset": job.dataset,
                "case_id": job.case.id,
                "target": target,
                "repeat": repeat,
                "status": trial.status,
                "output": None if output.error else output.text,
                "scores": {name: _score_record(score) for name, score in scores.items()},
                "input": job.case.input,
                "expected": job.case.expected,
                "tags": job.case.tags,
                **output.model_dump(exclude={"text", "transient"}),
            }


def _score_record(score: Score) -> Json:
    record = {"status": score.status, "value": score.value, "reason": score.reason, "tier": score.tier}
    extras = score.model_dump(exclude_defaults=True, exclude={"transient", "fingerprint"})
    return record | extras
