"""A run's trials as plain records."""

import re
from collections.abc import Iterator

import orjson

from ...schemas.base import Json, as_text
from ...schemas.trial import Score, Trial
from ..store.results import NEVER_FINISHED, Results
from .spreadsheet import Cell

_DOES_NOT_APPLY = Score(status="skipped", reason="does not apply to this case")
_COLUMNS = ("dataset", "case_id", "target", "repeat", "status", "input", "expected", "tags", "output", "error",
            "finish", "model", "latency_s", "cost_usd")  # fmt: skip
_OF_A_SCORE = ("status", "value", "reason", "tier")
_C1_CONTROL = re.compile(rb"\xc2([\x80-\x9f])")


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


def json_line(record: Json) -> bytes:
    """JSON need not escape U+0080 to U+009F, but terminals obey them."""
    line = orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)
    return _C1_CONTROL.sub(lambda found: b"\\u%04x" % ord(found[1]), line)


def _score_record(score: Score) -> Json:
    record = {"status": score.status, "value": score.value, "reason": score.reason, "tier": score.tier}
    extras = score.model_dump(exclude_defaults=True, exclude={"transient", "fingerprint"})
    return record | extras


def trial_table(results: Results) -> tuple[list[str], Iterator[list[Cell]]]:
    """The header and the rows. Cases may bring scorers of their own, so those are looked for first."""
    scorers = dict.fromkeys(results.run.spec.suite.scorers)
    for pattern in results.patterns():
        for repeats in (pattern.outcome or {}).values():
            scorers |= dict.fromkeys(name for marks in repeats for name in marks.scores)
    scored = [(name, part) for name in scorers for part in _OF_A_SCORE]
    rows = (
        [_cell(record[column]) for column in _COLUMNS]
        + [record["scores"].get(name, {}).get(part) for name, part in scored]
        for record in trial_records(results)
    )
    return [*_COLUMNS, *map(".".join, scored)], rows


def _cell(value: object) -> Cell:
    """Lists and objects become JSON, which reads back the same whatever their items hold."""
    return value if isinstance(value, Cell) else as_text(value)
