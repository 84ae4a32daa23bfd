"""A run's trials as plain records."""

import re
from collections.abc import Iterator, Sequence

import orjson

from ...schemas.base import Json
from ...schemas.reply import Tokens
from ...schemas.trial import Output
from ..store.browsing import Browsable
from ..store.results import NEVER_FINISHED
from .spreadsheet import Cell

# The store leaves defaults out, and a record has them.
_OUTPUT, _TOKENS = Output().model_dump(), Tokens(input=0, output=0).model_dump()
_SCORE = {"status": "skipped", "value": None, "reason": "", "tier": None}
_DOES_NOT_APPLY = _SCORE | {"reason": "does not apply to this case"}
_UNFINISHED = ("error", b"{}", NEVER_FINISHED.model_dump_json().encode())
_COLUMNS = ("dataset", "case_id", "target", "repeat", "status", "input", "expected", "tags", "output", "error",
            "finish", "model", "latency_s", "cost_usd")  # fmt: skip
_C1_CONTROL = re.compile(rb"\xc2([\x80-\x9f])")


def trial_records(results: Browsable, targets: Sequence[str] = ()) -> Iterator[Json]:
    """In the order of the datasets, whatever order the results came in. By default of all targets."""
    spec = results.run.spec
    slots = [(target, repeat) for target in targets or spec.targets for repeat in range(spec.suite.repeats)]
    for stored in results.stored_cases():
        case, known = orjson.loads(stored.body), {row[:2]: row[2:] for row in stored.trials}
        for target, repeat in slots:
            status, scores, held = known.get((target, repeat), _UNFINISHED)
            output = _OUTPUT | orjson.loads(held)
            text, _ = output.pop("text"), output.pop("transient")
            output["tokens"] = output["tokens"] and _TOKENS | output["tokens"]
            yield {
                "dataset": stored.dataset,
                "case_id": case["id"],
                "target": target,
                "repeat": repeat,
                "status": status,
                "output": None if output["error"] else text,
                "scores": {} if output["error"] and scores == b"{}" else _scores(scores, spec.suite.scorers),
                "input": case.get("input"),
                "expected": case.get("expected"),
                "tags": case.get("tags", []),
                **output,
            }


def _scores(stored: bytes, scorers: Json) -> Json:
    scores = orjson.loads(stored)
    for score in scores.values():
        score.pop("transient", None)
        score.pop("fingerprint", None)
    return {name: _SCORE | scores.get(name, _DOES_NOT_APPLY) for name in scorers | scores}


def json_line(record: Json) -> bytes:
    """JSON need not escape U+0080 to U+009F, but terminals obey them."""
    line = orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)
    return _C1_CONTROL.sub(lambda found: b"\\u%04x" % ord(found[1]), line) if b"\xc2" in line else line


def trial_table(results: Browsable) -> tuple[list[str], Iterator[list[Cell]]]:
    """The header and the rows. Cases may bring scorers of their own, so those are looked for first."""
    scorers = dict.fromkeys(results.run.spec.suite.scorers)
    for table in results.tables():
        for repeats in table.targets.values():
            scorers |= dict.fromkeys(name for trial in repeats for name in trial.scores)
    scored = [(name, part) for name in scorers for part in _SCORE]

    def row(record: Json) -> list[Cell]:
        scores = record["scores"]
        own = [_cell(record[column]) for column in _COLUMNS]
        return own + [scores[name][part] if name in scores else None for name, part in scored]

    return [*_COLUMNS, *map(".".join, scored)], map(row, trial_records(results))


def _cell(value: Cell | list[object] | Json) -> Cell:
    """Lists and objects become JSON, which reads back the same whatever their items hold."""
    return orjson.dumps(value).decode() if isinstance(value, (list, dict)) else value
