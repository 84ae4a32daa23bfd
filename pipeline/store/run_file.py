"""Opens a run that was saved to a file. Whoever wrote the file is not trusted."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import orjson

from ...schemas.errors import InputError
from ...schemas.judges import Cause
from ...schemas.run import Run, RunSpec
from ...schemas.trial import trial_status
from ...schemas.validation import M, at, validate
from ...schemas.work import Delivery, Result
from ...workers.kinds import make_scorer, make_target
from ...workers.user_code import LOADED_FOLDER
from ..aggregator.summary import summarize
from .intake import Entry, add_cases
from .results import Results
from .run_format import Header, SavedCase, read_lines
from .run_privacy import inert_scorers, inert_spec
from .store import Store

_RUN_NAME = re.compile(r"latest|[0-9a-f-]+")
_BATCH_BYTES = 2**22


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


def _fill(results: Results, header: Header, file: BinaryIO) -> None:
    batch, held_bytes = dict[int, SavedCase](), 0
    for number, line in islice(enumerate(read_lines(file), start=1), 1, None):
        batch[number] = saved = _parsed(SavedCase, line, number)
        if not _fits(header.spec, saved):
            raise InputError(
                f"line {number}: the case or its trials do not fit the run's suite; save it again"
            )
        if saved.case.scorers:
            saved.case.scorers = inert_scorers(saved.case.scorers)
        if (held_bytes := held_bytes + len(line)) > _BATCH_BYTES:
            _add(results, batch)
            batch, held_bytes = {}, 0
    _add(results, batch)
    results.save([Delivery(source="file", spend=header.spend)])


def _fits(spec: RunSpec, saved: SavedCase) -> bool:
    repeats = dict.fromkeys(spec.targets, spec.suite.repeats)
    if spec.baseline:
        repeats |= {one.target: spec.baseline.repeats for one in saved.trials if one.target in spec.borrowed}
    slots = {(one.target, one.repeat) for one in saved.trials if 0 <= one.repeat < repeats.get(one.target, 0)}
    whole = len(slots) == len(saved.trials) and len(slots) in (0, sum(repeats.values()))
    return whole and saved.profile.dataset in spec.suite.datasets


def _add(results: Results, by_line: dict[int, SavedCase]) -> None:
    first = results.end
    add_cases(results, (Entry(one.profile, one.case, "line", number) for number, one in by_line.items()))
    done, strong = list[Result](), defaultdict[tuple[str, Cause], list[int]](list)
    for position, saved in enumerate(by_line.values(), first):
        for demand in saved.profile.strong:
            strong[demand].append(position)
        for trial in saved.trials:
            trial.status = trial_status(trial.scores.values())
        if trials := sorted(saved.trials, key=lambda trial: trial.repeat):
            done.append(Result(position=position, revision=0, trials=trials))
    for (scorer, cause), positions in strong.items():
        results.require_strong(scorer, cause, positions, again=False)
    results.save([Delivery(source="file", results=done)])
