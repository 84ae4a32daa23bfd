"""Chooses an earlier run to compare with, and copies its outputs in.

The copies are scored like any other output, so both sides meet the same instruments.
"""

from ...schemas.errors import InputError
from ...schemas.run import Baseline, Run, RunSpec, Selection
from ...workers.kinds import make_target
from ..store.intake import copy_trials
from ..store.store import Store

NOT_THE_QUESTION = {"tags", "scorers"}


def borrow_baseline(store: Store, run: Run, chosen: Run | None) -> Baseline | None:
    spec = run.spec
    targets = spec.targets if chosen else _without_counterpart(spec)
    source = chosen or (_last_sound(store, run, targets) if targets else None)
    if source is None:
        return None
    counterparts = counterparts_in(source, targets)
    if not counterparts:
        names = ", ".join(source.spec.targets)
        raise InputError(f"run {source.id} has none of this run's targets to compare with; it has {names}")
    names = {old: f"{old}@{source.id}" for old in counterparts.values()}
    ignored = NOT_THE_QUESTION | output_fields_of(spec) | output_fields_of(source.spec)
    pairing = copy_trials(store.results(run), source, names, ignored)
    pairs = {new: names[old] for new, old in counterparts.items()}
    return Baseline(run_id=source.id, pairs=pairs, repeats=source.spec.suite.repeats, **pairing._asdict())


def run_before(store: Store, run: Run) -> Run:
    """The suite's last finished run before this one, whatever its verdict."""
    suite = run.spec.suite.name
    for earlier in store.history(suite):
        if earlier.key < run.key and earlier.phase == "finished":
            return earlier
    raise InputError(
        f"suite {suite} has no finished run before {run.id}; name a run or a file to compare with"
    )


def _without_counterpart(spec: RunSpec) -> list[str]:
    """Targets under a gate that compares, which have nothing in this run to be compared with."""
    gated = {
        name
        for gate in spec.suite.gates or ()
        if gate.no_regression or gate.min_win_rate is not None
        for name in spec.targets
        if name == gate.target or (gate.target is None and name != spec.reference)
    }
    return [name for name in spec.targets if name in gated and spec.reference in (None, name)]


def _last_sound(store: Store, run: Run, targets: list[str]) -> Run | None:
    for earlier in store.sound_runs(run.spec.suite.name):
        # A run that was narrowed is complete only for another that is narrowed the same way.
        covers = _cases_of(earlier.spec) in (_cases_of(run.spec), Selection())
        if covers and earlier.id != run.spec.outputs_from and counterparts_in(earlier, targets):
            return earlier
    return None


def _cases_of(spec: RunSpec) -> Selection:
    return spec.selection.model_copy(update={"targets": []})


def counterparts_in(source: Run, targets: list[str]) -> dict[str, str]:
    """By name. A run with a single target stands against any."""
    old = source.spec.targets
    return {name: name if name in old else old[0] for name in targets if name in old or len(old) == 1}


def output_fields_of(spec: RunSpec) -> set[str]:
    """As the targets name them, and as the files do."""
    fields = {
        field for settings in spec.suite.targets.values() for field in make_target(settings).output_fields
    }
    columns = [dataset.columns for dataset in spec.suite.datasets.values()]
    return fields | {mapped[field] for mapped in columns for field in fields if field in mapped}
