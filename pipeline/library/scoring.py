"""Scores one output. It uses the cache, and adds nothing to the history of runs."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, Unpack

from pydantic import Field

from ...schemas.base import Json, Model, storable
from ...schemas.errors import FieldError
from ...schemas.run import RunSpec
from ...schemas.validation import at, validate
from ...schemas.work import Job
from ...workers.engine import Engine
from ...workers.permissions import Permissions
from ...workers.plan import Plan
from ..datasets.cases import case_of
from ..scheduler.calling import local_caller
from ..store.store import Store, default_home
from ..suites.suite_file import SuiteFile
from .background import Background
from .objects import AnyPath, Scorers, plain, plain_scorers
from .results import ScoreResult

OutputLike = str | Sequence[Mapping[str, Any]] | Mapping[str, Any] | None
"""Text, or a trace."""
_FIELD = "scored_output"


class ScoreOptions(TypedDict, total=False):
    input: Any
    expected: Any
    case: Mapping[str, Any]
    """Any fields of a case, such as `context` or `expected_tools`."""
    judges: Mapping[str, Any]
    models: Mapping[str, Any]
    cache: bool
    home: AnyPath | None


class _Options(Model):
    input: Any = None
    expected: Any = None
    case: Json = Field(default_factory=dict)
    judges: Json = Field(default_factory=dict)
    models: Json = Field(default_factory=dict)
    cache: bool = True
    home: Path | None = None


def score(output: OutputLike, scorers: Scorers, **options: Unpack[ScoreOptions]) -> ScoreResult:
    """Score one output. Raises InputError, before any call, for a mistake in the input."""
    return Background(partial(_score, output, scorers, options)).result()


async def score_async(output: OutputLike, scorers: Scorers, **options: Unpack[ScoreOptions]) -> ScoreResult:
    """Like `score`."""
    return await Background(partial(_score, output, scorers, options)).result_async()


async def _score(
    output: OutputLike, scorers: Scorers, given: ScoreOptions, stop: "asyncio.Future[None]"
) -> ScoreResult:
    options = validate(_Options, given)
    plan = _plan(scorers, options)
    job = _job(output, options, plan)
    plan.toolbox.check_keys()
    home = options.home or default_home()
    if not home.exists():
        Store(home).close()  # which keeps the folder out of Git
    async with local_caller(plan.spec, home) as caller:
        stop.add_done_callback(lambda _: caller.brake.pull("interrupted", 0))
        (trial,) = (await Engine(plan, caller).evaluate(job)).trials
    return ScoreResult(trial.status, trial.scores, trial.output)


def _plan(scorers: Scorers, options: _Options) -> Plan:
    data = {"datasets": {"case": "case"}, "targets": {"output": {"recorded": _FIELD}}}
    data |= plain(options.model_dump(include={"judges", "models"}))
    file = SuiteFile(Path("<python>"), data, plain_scorers(scorers))
    if not file.suite.scorers:
        raise FieldError(("scorers",), "is empty; give at least one")
    return Plan(RunSpec(suite=file.suite, use_cache=options.cache), Permissions.own(file.folder))


def _job(output: OutputLike, options: _Options, plan: Plan) -> Job:
    named = {name: getattr(options, name) for name in {"input", "expected"} & options.model_fields_set}
    named[_FIELD] = storable(output) if isinstance(output, str) else output
    with at("case"):
        case = case_of(plain({"id": "case"} | options.case | named), outputs=[_FIELD])
    steps = plan.steps_for("case", case)
    if pairwise := steps.pairwise_names:
        raise FieldError(("scorers", pairwise[0]), "compares two outputs; run a suite with two targets")
    plan.rehearse(case, steps)
    # One verdict is too few to audit, so the strong judge decides, as it does in a small run.
    strong = list(steps.names) if plan.spec.suite.judges.auditing else []
    return Job(position=0, dataset="case", case=case, strong=strong)
