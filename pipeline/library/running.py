"""Runs a suite for a caller in Python."""

import asyncio
import os
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, Unpack

from pydantic import Field

from ...schemas.base import Model
from ...schemas.errors import FieldError, InputError
from ...schemas.run import Progress, Selection
from ...schemas.validation import validate
from ...workers.calls.gateway import DEFAULT_CONCURRENCY
from ...workers.user_code import lent_objects
from ..scheduler.driver import Driver, Placement
from ..scheduler.preparing import Options, new_run
from ..store.store import Store, default_home
from ..suites.suite_file import SuiteFile
from .background import Background
from .objects import AnyPath, Scorers, plain_scorers, plain_suite, scratch_folder
from .results import RunResult

SuiteLike = AnyPath | Mapping[str, Any]
_KEYWORDS = {
    "--redis": "redis_url",
    "--budget": "budget_usd",
    "--dataset": "datasets",
    "--target": "targets",
    "--tag": "tags",
}


class RunOptions(TypedDict, total=False):
    scorers: Scorers
    """Added to the suite's. One with the same name replaces it."""
    datasets: Iterable[str]
    tags: Iterable[str]
    targets: Iterable[str]
    limit: int | None
    repeats: int | None
    baseline: AnyPath | RunResult | None
    """A run's id, a run file, or an earlier result."""
    cache: bool
    budget_usd: float | None
    concurrency: int
    redis_url: str | None
    home: AnyPath | None
    """Where the store and the cache are."""
    folder: AnyPath | None
    """What the paths in a suite that is a dict are relative to."""
    on_progress: Callable[[Progress], None] | None


class _Options(Model):
    scorers: Any = ()
    datasets: list[str] = Field(default_factory=list)
    tags: list[str] = Field(default_factory=list)
    targets: list[str] = Field(default_factory=list)
    limit: int | None = Field(default=None, ge=1)
    repeats: int | None = Field(default=None, ge=1, le=1000)
    baseline: Any = None
    cache: bool = True
    budget_usd: float | None = Field(default=None, gt=0)
    concurrency: int = Field(default=DEFAULT_CONCURRENCY, ge=1, le=10_000)
    redis_url: str | None = None
    home: Path | None = None
    folder: Path | None = None
    on_progress: Callable[[Progress], None] | None = None

    def of_new_run(self) -> Options:
        baseline = self.baseline.run_id if isinstance(self.baseline, RunResult) else self.baseline
        if not isinstance(baseline, str | os.PathLike | None):
            raise FieldError(("baseline",), "should be a run's id, a run file or an earlier result")
        return Options(
            selection=Selection(
                datasets=self.datasets, tags=self.tags, targets=self.targets, limit=self.limit
            ),
            repeats=self.repeats,
            use_cache=self.cache,
            budget_usd=self.budget_usd,
            baseline=None if baseline is None else os.fspath(baseline),
        )


def run(suite: SuiteLike, **options: Unpack[RunOptions]) -> RunResult:
    """Run a suite, given as a path or a dict, and decide its gates.

    Raises InputError, before any call, for a mistake in the input. A failed gate is a result.
    """
    return Background(partial(_run, suite, options)).result()


async def run_async(suite: SuiteLike, **options: Unpack[RunOptions]) -> RunResult:
    """Like `run`. Cancelling it stops the run, and keeps what was done."""
    return await Background(partial(_run, suite, options)).result_async()


async def _run(suite: SuiteLike, given: RunOptions, stop: "asyncio.Future[None]") -> RunResult:
    options = validate(_Options, given)
    home = options.home.absolute() if options.home else default_home()
    with _naming_keywords(), scratch_folder(suite) as scratch:
        added = plain_scorers(options.scorers)
        if isinstance(suite, Mapping):
            data = plain_suite(suite, scratch)
            file = SuiteFile((options.folder or Path()) / "<python>", {"name": "python"} | data, added)
        elif isinstance(suite, str | os.PathLike):  # pyright: ignore[reportUnnecessaryIsInstance]
            file = SuiteFile(Path(suite), scorers=added)
        else:
            raise FieldError(("suite",), "should be the path of a suite file, or a dict with its keys")
        if options.redis_url and lent_objects.get({}):
            fix = 'name each by its file, as in {"python": "app.py:reply"}, or drop redis_url'
            raise FieldError(("redis_url",), f"workers cannot call functions passed as objects; {fix}")
        with closing(Store(home)) as store, new_run(store, file, options.of_new_run()) as prepared:
            placement = Placement(redis_url=options.redis_url, concurrency=options.concurrency)
            driver = Driver(prepared, placement, options.on_progress)
            stop.add_done_callback(lambda _: driver.stop("interrupted"))
            return RunResult(await driver.drive(), home)


@contextmanager
def _naming_keywords() -> Generator[None]:
    """A mistake in an option begins with the command line's name for it."""
    try:
        yield
    except InputError as error:
        flag = str(error).partition(" ")[0].removesuffix(":")
        if flag not in _KEYWORDS:
            raise
        raise InputError(str(error).replace(flag, _KEYWORDS[flag], 1)) from None
