"""Writes a run to one file, to be opened elsewhere."""

import secrets
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import orjson

from ...schemas.base import Json
from ...schemas.errors import InputError
from ...schemas.outcome import decode_profile
from ...schemas.run import Run
from ...schemas.usage import merged
from .browsing import Browsable
from .run_format import FORMAT, VERSION, write_lines
from .run_privacy import Scrubber, inert_scorers, inert_spec
from .services import public_name
from .store import Store


def save_run(store: Store, run: Run, path: Path) -> None:
    if store.is_driven(run):
        raise InputError(f"run {run.id} is still going; wait, or use `evalfleet cancel`")
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise InputError(f"{path}: cannot be written; name a file in a folder that exists")
    scrubber = Scrubber(run, store.home)
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb", buffering=2**20) as file:
            write_lines(file, map(scrubber.secrets, _records(Browsable(store.db, run), scrubber)))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _records(results: Browsable, scrubber: Scrubber) -> Iterator[Json]:
    run = results.run
    spec = inert_spec(run.spec).model_dump(exclude_defaults=True, mode="json")
    spec["suite"]["scorers"] = scrubber.scores(run.spec.suite.scorers)
    stop_reason = "interrupted" if run.phase == "running" else run.stop_reason
    yield {
        "format": FORMAT,
        "version": VERSION,
        "id": run.id,
        "started_at": run.started_at,
        "finished_at": run.finished_at,
        "stop_reason": stop_reason and scrubber.message(stop_reason),
        "spec": spec,
        "spend": [asdict(row) | {"model": public_name(row.model)} for row in merged(results.spend())],
    }
    for stored in results.stored_cases():
        case = orjson.loads(stored.body)
        yield {
            "case": case | {"scorers": inert_scorers(case["scorers"])} if case.get("scorers") else case,
            "profile": decode_profile(stored.profile, stored.strong)._asdict(),
            "trials": [
                {"target": target, "repeat": repeat, **scrubber.trial(output, scores)}
                for target, repeat, _, scores, output in stored.trials
            ],
        }
