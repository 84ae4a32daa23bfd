"""Gets a run ready to be driven. Whatever is wrong with the input shows here, at no cost."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from ...schemas.errors import InputError
from ...schemas.run import Run, RunSpec, Selection
from ...workers.permissions import Permissions
from ...workers.plan import Plan
from ...workers.user_code import refuse_loaded
from ..store.intake import Entry, add_cases, copy_trials
from ..store.store import Store
from ..suites.references import check_references, check_selection
from ..suites.saved_steps import StepsFile, without_steps
from ..suites.suite_file import SuiteFile
from .baselines import borrow_baseline
from .loading import dataset_entries, stored_entries
from .origin import origin_of


@dataclass
class Options:
    selection: Selection = field(default_factory=Selection)
    repeats: int | None = None
    use_cache: bool = True
    budget_usd: float | None = None
    baseline: str | None = None


@dataclass
class Prepared:
    """A run whose lease this process holds."""

    store: Store
    run: Run
    plan: Plan


@contextmanager
def new_run(
    store: Store, source: Path | SuiteFile, options: Options, *, scratch: bool = False
) -> Iterator[Prepared]:
    file = ready_suite_file(source)
    path = file.path
    check_selection(file.suite, options.selection)
    suite = file.suite.model_copy(update={"repeats": options.repeats or file.suite.repeats})
    spec = RunSpec(
        suite=suite, selection=options.selection, use_cache=options.use_cache, budget_usd=options.budget_usd
    )
    spec.origin, spec.fresh_since = origin_of(file.suite, file.folder), store.refreshes(suite.name)
    with file.locating():
        plan = _plan(spec, file.folder)
        entries = dataset_entries(plan, path.parent)
        with (
            _named_baseline(store, options.baseline) as chosen,
            _filled(store, plan, path.absolute(), entries, chosen, scratch=scratch) as prepared,
        ):
            yield prepared


@contextmanager
def rescored_run(store: Store, source: Run, path: Path | None, options: Options) -> Iterator[Prepared]:
    """A new run of `source`'s cases and outputs, under the scorers and gates that the suite has now."""
    path = path or Path(source.suite_path)
    refuse_loaded(path.parent)
    file = ready_suite_file(path)
    old = source.spec.suite
    kept = {"targets": old.targets, "repeats": old.repeats, "datasets": file.suite.datasets | old.datasets}
    with file.locating():
        suite = file.suite.model_copy(update=kept)
        check_references(suite)
        spec = RunSpec(suite=suite, use_cache=options.use_cache, budget_usd=options.budget_usd)
        spec.origin = origin_of(file.suite, file.folder)
        earlier = source.spec.baseline and store.get(source.spec.baseline.run_id)
        with (
            _named_baseline(store, options.baseline) as chosen,
            _derived(store, source, spec, file.path.absolute(), chosen or earlier, scratch=False) as prepared,
        ):
            yield prepared


@contextmanager
def comparison(store: Store, baseline: str, candidate: Run) -> Iterator[Prepared]:
    """`candidate` beside a baseline, both by the candidate's scorers. It leaves no trace in the history."""
    spec = RunSpec(suite=candidate.spec.suite)
    with (
        _named_baseline(store, baseline) as chosen,
        _derived(store, candidate, spec, Path(candidate.suite_path), chosen, scratch=True) as prepared,
    ):
        prepared.plan.toolbox.keys_can_wait = True
        yield prepared


@contextmanager
def trial_run(
    store: Store, source: Run, spec: RunSpec, positions: list[int], baseline: Run | None = None
) -> Iterator[Prepared]:
    """Some of `source`'s cases, put to the targets anew. It leaves no trace in the history."""
    path = Path(source.suite_path)
    plan = _plan(spec, path.parent)
    entries = stored_entries(plan, map(store.results(source).job, positions), source.id)
    with _filled(store, plan, path, entries, baseline, scratch=True) as prepared:
        yield prepared


@contextmanager
def resumed_run(store: Store, run: Run, budget_usd: float | None = None) -> Iterator[Prepared]:
    with store.lease(run):
        spec = run.spec.model_copy(update={"budget_usd": budget_usd or run.spec.budget_usd})
        plan = _plan(spec, Path(run.suite_path).parent)
        check_budget(plan)
        store.update(run, spec=spec)
        yield Prepared(store, run, plan)


def ready_suite_file(source: Path | SuiteFile) -> SuiteFile:
    file = SuiteFile(source) if isinstance(source, Path) else source
    if without_steps(file.suite):
        StepsFile(file.path).fill_in(file.suite)
    return file


def _named_baseline(store: Store, name: str | None) -> AbstractContextManager[Run | None]:
    if name is None:
        return nullcontext()
    from ..store.run_file import stored_or_saved  # which most runs need not load

    return stored_or_saved(store, name)


def _plan(spec: RunSpec, folder: Path) -> Plan:
    return Plan(spec, Permissions.own(folder))


@contextmanager
def _derived(
    store: Store, source: Run, spec: RunSpec, path: Path, baseline: Run | None, *, scratch: bool
) -> Iterator[Prepared]:
    spec.selection, spec.outputs_from = source.spec.selection, source.id
    plan = _plan(spec, path.parent)
    entries = stored_entries(plan, store.results(source).jobs(), source.id)
    with _filled(store, plan, path, entries, baseline, scratch=scratch, source=source) as prepared:
        yield prepared


@contextmanager
def _filled(
    store: Store,
    plan: Plan,
    path: Path,
    entries: Iterable[Entry],
    chosen: Run | None,
    *,
    scratch: bool,
    source: Run | None = None,
) -> Iterator[Prepared]:
    spec = plan.spec
    run = store.create(spec, path, scratch=scratch)
    with store.lease(run):
        try:
            add_cases(store.results(run), entries)
            check_budget(plan)
            if source:
                copy_trials(store.results(run), source, {name: name for name in spec.targets}, ignored=())
            spec.code, spec.baseline = plan.toolbox.code.hashes, borrow_baseline(store, run, chosen)
            spec.notices = sorted(plan.notices.values())
            origins = filter(None, (source, chosen or (spec.baseline and store.get(spec.baseline.run_id))))
            spec.simulated_outputs = any(store.results(origin).simulated for origin in origins)
            store.update(run, spec=spec)
            yield Prepared(store, run, plan)
        finally:
            if scratch or run.phase == "loading":
                store.delete(run)


def check_budget(plan: Plan) -> None:
    if plan.spec.budget_usd is not None:
        for name, model in plan.toolbox.models.items():
            if not model.priced:
                fix = (
                    f'add models: {{"{name}": {{price: {{input: 1, output: 5}}}}}} in USD per million tokens'
                )
                raise InputError(f"--budget needs the price of {name}, which is unknown; {fix}")
