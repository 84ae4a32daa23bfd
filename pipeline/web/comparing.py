"""Any two runs side by side, from their stored scores alone.

Looking at a page must call no judge and run none of the user's code, so nothing is scored again.
A scorer that did not measure both runs alike is left out of both, and named.
"""

import sqlite3
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from ...schemas.errors import InputError
from ...schemas.outcome import encode_outcome, joined_outcomes
from ...schemas.run import Baseline, Run, RunSpec
from ...schemas.table import Stored, Table
from ...schemas.trial import Trial, trial_status
from ...schemas.work import Job
from ..scheduler.baselines import NOT_THE_QUESTION, counterparts_in, output_fields_of
from ..store.browsing import Browsable
from ..store.intake import question_in
from ..store.results import NEVER_FINISHED

_UNPAIRED = -1
_STEP = 5000


class _AcrossRuns(RunSpec):
    @property
    def reference(self) -> None:
        """Each target meets only its earlier self, so that "regressed" means "since that run"."""


@dataclass
class Alignment:
    old: Run
    run: Run
    """The candidate, as if it had been run against `old`."""
    names: dict[str, str]
    """Each of the baseline's targets that is compared, and its name here."""
    places: "array[int]"
    """For each of the candidate's cases, its position in the baseline."""
    differing: list[str]


def align(db: sqlite3.Connection, old: Run, new: Run) -> Alignment:
    if not (counterparts := counterparts_in(old, new.spec.targets)):
        raise InputError(f"runs {old.id} and {new.id} have no target of the same name to compare")
    before, after = Browsable(db, old), Browsable(db, new)
    ignored = NOT_THE_QUESTION | output_fields_of(old.spec) | output_fields_of(new.spec)
    places, shared, edited = array("q", [_UNPAIRED]) * after.end, 0, 0
    met, differing = set[str](), set[str]()
    for here, there, body, old_body in after.shared_with(before):
        shared += 1
        if body != old_body and question_in(body, ignored) != question_in(old_body, ignored):
            edited += 1
            continue
        places[here], ours, theirs = there, after.instruments_at(here), before.instruments_at(there)
        for target, counterpart in counterparts.items():
            if target in ours and counterpart in theirs:
                met.update(name for name, *_ in ours[target])
                differing.update(name for name, *_ in ours[target] ^ theirs[counterpart])
    if shared == edited:
        raise InputError(f"runs {old.id} and {new.id} have no unchanged case in common")
    differing = _with_dependents(differing, old, new)
    if not met - differing:
        raise InputError(
            "no scorer measured both runs alike, so their stored scores cannot be compared. To score the"
            f" baseline's outputs again, which may call judges, run: evalfleet compare {old.id} {new.id}"
        )
    names = {name: f"{name}@{old.id}" for name in counterparts.values()}
    baseline = Baseline(
        run_id=old.id,
        pairs={target: names[name] for target, name in counterparts.items()},
        repeats=old.spec.suite.repeats,
        added=after.end - shared,
        removed=before.end - shared,
        edited=edited,
    )
    run = new.model_copy(deep=True)
    run.spec = _AcrossRuns(**dict(run.spec))
    run.spec.baseline, run.spec.suite.gates = baseline, []
    run.spec.simulated_outputs |= before.simulated
    return Alignment(old, run, names, places, sorted(differing))


def _with_dependents(differing: set[str], *runs: Run) -> set[str]:
    """A scorer that requires another was skipped wherever that one failed."""
    scorers = [item for run in runs for item in run.spec.suite.scorers.items()]
    more = {name for name, settings in scorers if differing.intersection(settings.get("requires", ()))}
    return differing if more <= differing else _with_dependents(differing | more, *runs)


def _unfinished(run: Run) -> str:
    targets = run.spec.targets * run.spec.suite.repeats
    return encode_outcome([Trial(target=target, output=NEVER_FINISHED) for target in targets])


class Compared(Browsable):
    """Reads like one run that holds the other as its baseline."""

    def __init__(self, db: sqlite3.Connection, alignment: Alignment) -> None:
        super().__init__(db, alignment.run)
        self._old, self._names, self._places = Browsable(db, alignment.old), alignment.names, alignment.places
        self._own = {name: name for name in self.run.spec.targets}
        self.differing = alignment.differing

    def tables(self) -> Iterator[Table]:
        for start in range(0, self.end, _STEP):
            yield from self.tables_at(range(start, min(start + _STEP, self.end)))

    def tables_at(self, positions: Sequence[int]) -> Iterator[Table]:
        for table in super().tables_at(positions):
            table.scorers = [name for name in table.scorers if name not in (*self.differing, *table.pairwise)]
            table.judged, table.pairwise = [], []
            table.targets.pop("", None)
            for trials in chain.from_iterable(table.targets.values()):
                for name, column in list(trials.scores.items()):
                    if name in self.differing or column.marks()[0].play:
                        del trials.scores[name]
                trials.settle()
            yield table

    def outcomes_at(self, positions: Sequence[int]) -> list[Stored]:
        places, never_ours, never_theirs = self._places, _unfinished(self.run), _unfinished(self._old.run)
        earlier = {
            there: [(outcome or never_theirs, self._names)]
            for there, _, _, outcome in self._old.outcomes_at([places[position] for position in positions])
        }
        return [
            (
                at,
                profile,
                None,
                joined_outcomes((outcome or never_ours, self._own), *earlier.get(places[at], ())),
            )
            for at, profile, _, outcome in super().outcomes_at(positions)
        ]

    def job(self, position: int) -> Job:
        job, there = super().job(position), self._places[position]
        sources = [(job, self._own), *([] if there == _UNPAIRED else [(self._old.job(there), self._names)])]
        trials = []
        for source, names in sources:
            for trial in source.known if source.revision else ():
                if trial.target in names:
                    trial.scores = {
                        n: s for n, s in trial.scores.items() if not (s.game or n in self.differing)
                    }
                    trial.target, trial.status = names[trial.target], trial_status(trial.scores.values())
                    trials.append(trial)
        job.known = trials
        return job

    def mentioning(self, positions: Sequence[int], text: str) -> set[int]:
        here = {self._places[position]: position for position in positions}
        return super().mentioning(positions, text) | {
            here[at] for at in self._old.mentioning(list(here), text)
        }
