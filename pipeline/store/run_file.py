"""A run in one file, to be opened elsewhere. Whoever wrote the file is not trusted."""

import re
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import orjson

from ...schemas.base import Json
from ...schemas.errors import InputError
from ...schemas.outcome import decode_profile
from ...schemas.run import Run, RunSpec
from ...schemas.trial import Trial, trial_status
from ...schemas.usage import merged
from ...schemas.validation import M, at, validate
from ...schemas.work import Delivery, Result
from ...workers.kinds import make_scorer, make_target
from ...workers.user_code import LOADED_FOLDER
from ..aggregator.summary import summarize
from .intake import Entry, add_cases
from .results import Results
from .run_format import FORMAT, VERSION, Header, SavedCase, read_lines, write_lines
from .run_privacy import Scrubber, inert_case, inert_spec
from .services import public_name
from .store import Store

_RUN_NAME = re.compile(r"latest|[0-9a-f-]+")
_BATCH_BYTES = 2**22


def save_run(store: Store, run: Run, path: Path) -> None:
    if store.is_driven(run):
        raise InputError(f"run {run.id} is still going; wait, or use `evalfleet cancel`")
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise InputError(f"{path}: cannot be written; name a file in a folder that exists")
    scrubber = Scrubber(run, store.home)
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            write_lines(file, map(scrubber.secrets, _records(store.results(run), scrubber)))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def load_run(store: Store, path: Path) -> tuple[Run, bool]:
    """The run, and whether it is new here. It is never `sound`, so it is a baseline only by name."""
    with _hidden_copy(store, path) as (run, header):
        if known := store.get(header.id):
            if (known.started_at, known.finished_at) != (header.started_at, header.finished_at):
                raise InputError(
                    f"{path}: this store holds another state of run {known.id}; use --baseline FILE"
                )
            return known, False
        named = run.model_copy(update={"id": header.id})
        try:
            summary = summarize(store.results(named))
        except (LookupError, ValueError, TypeError, ArithmeticError):
            raise InputError(f"{path}: its results do not fit its suite; save it again") from None
        store.update(run, verdict=summary.status, summary=summary)  # while hidden, or /metrics would count it
        store.update(run, id=header.id, scratch=False, phase="stopped" if run.stop_reason else "finished")
    return store.find(header.id), True


@contextmanager
def stored_or_saved(store: Store, name: str | None) -> Iterator[Run | None]:
    """The run with that name, or the one in that file, which leaves no trace in the history."""
    # No file in a checkout may take the place of `latest`, or of an id.
    if name and not _RUN_NAME.fullmatch(name) and (Path(name).exists() or "/" in name or "." in name):
        with _hidden_copy(store, Path(name)) as (run, header):
            yield run.model_copy(update={"id": header.id})
    else:
        yield store.find(name) if name else None


def _records(results: Results, scrubber: Scrubber) -> Iterator[Json]:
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
    for job in results.jobs():
        query = "SELECT profile, strong FROM outcomes WHERE run = ? AND position = ?"
        profile = decode_profile(*results.db.execute(query, (run.key, job.position)).fetchone())
        yield {
            "case": inert_case(job.case).model_dump(exclude_defaults=True, mode="json"),
            "profile": orjson.loads(orjson.dumps(profile._asdict())),  # as lists, which get masked
            "trials": [_trial_record(trial, scrubber) for trial in job.known if job.revision],
        }


def _trial_record(trial: Trial, scrubber: Scrubber) -> Json:
    record = trial.model_dump(exclude_defaults=True, exclude={"status"}, mode="json")
    for name in record["output"].keys() & {"error", "crash"}:
        record["output"][name] = scrubber.message(record["output"][name])
    return record | {"scores": scrubber.scores(record.get("scores", {}))}


@contextmanager
def _hidden_copy(store: Store, path: Path) -> Iterator[tuple[Run, Header]]:
    """Under an id of its own. It is deleted afterwards, unless it has left the phase `loading`."""
    with ExitStack() as cleanup:
        try:
            if not path.is_file():
                raise InputError("there is no such file; `evalfleet save` writes one")
            with path.open("rb") as file:
                header = _header(file)
                run = store.create(header.spec, LOADED_FOLDER / "suite", scratch=True)
                cleanup.enter_context(store.lease(run))
                cleanup.callback(lambda: run.phase == "loading" and store.delete(run))
                store.update(run, **header.model_dump(include={"started_at", "finished_at", "stop_reason"}))
                _fill(store.results(run), header, file)
        except (InputError, PermissionError) as error:
            raise InputError(f"{path}: {error}") from None
        except OverflowError:
            raise InputError(f"{path}: holds a number too large to store; save it again") from None
        yield run, header


def _header(file: BinaryIO) -> Header:
    """Damage is found here, before the store is touched."""
    if sum(1 for _ in read_lines(file)) < 2:
        raise InputError("holds no case; save it again")
    header = _parsed(Header, next(read_lines(file)), 1)
    header.spec = inert_spec(header.spec)
    with at("line 1"):  # these only validate
        for settings in header.spec.suite.targets.values():
            make_target(settings)
        for settings in header.spec.suite.scorers.values():
            make_scorer(settings)
        if not header.spec.targets:
            raise InputError("selects no target")
    return header


def _parsed(model: type[M], line: bytes, number: int) -> M:
    with at(f"line {number}"):
        try:
            record = orjson.loads(line)
            orjson.dumps([[[[record]]]])  # or it is nested too deep to be stored
        except (orjson.JSONDecodeError, orjson.JSONEncodeError):
            raise InputError("is not JSON that can be stored; save the run again") from None
        return validate(model, record)


def _cases(file: BinaryIO) -> Iterator[tuple[int, SavedCase, int]]:
    for number, line in islice(enumerate(read_lines(file), start=1), 1, None):
        yield number, _parsed(SavedCase, line, number), len(line)


def _fill(results: Results, header: Header, file: BinaryIO) -> None:
    add_cases(results, (_entry(header.spec, saved, number) for number, saved, _ in _cases(file)))
    batch, held_bytes = list[Result](), 0
    for position, (_, saved, size) in enumerate(_cases(file)):
        for trial in saved.trials:
            trial.status = trial_status(trial.scores.values())
        for scorer, cause in saved.profile.strong:
            results.require_strong(scorer, cause, [position], again=False)
        if saved.trials:
            trials = sorted(saved.trials, key=lambda trial: trial.repeat)
            batch.append(Result(position=position, revision=0, trials=trials))
        if (held_bytes := held_bytes + size) > _BATCH_BYTES:
            results.save([Delivery(source="file", results=batch)])
            batch, held_bytes = [], 0
    results.save([Delivery(source="file", results=batch, spend=header.spend)])


def _entry(spec: RunSpec, saved: SavedCase, number: int) -> Entry:
    repeats = dict.fromkeys(spec.targets, spec.suite.repeats)
    if spec.baseline:
        repeats |= {one.target: spec.baseline.repeats for one in saved.trials if one.target in spec.borrowed}
    slots = {(one.target, one.repeat) for one in saved.trials if 0 <= one.repeat < repeats.get(one.target, 0)}
    whole = len(slots) == len(saved.trials) and len(slots) in (0, sum(repeats.values()))
    if not whole or saved.profile.dataset not in spec.suite.datasets:
        raise InputError(f"line {number}: the case or its trials do not fit the run's suite; save it again")
    return Entry(saved.profile._replace(strong=()), inert_case(saved.case), "line", number)
