"""For tests, under pytest or any other runner."""

from .results import RunResult, ScoreResult


def assert_passed(result: RunResult | ScoreResult) -> None:
    """Raise AssertionError, with the reasons, unless this passed and no trial errored."""
    __tracebackhide__ = True  # pytest points at the test's own line
    if not isinstance(result, RunResult | ScoreResult):
        raise TypeError(f"expected what run() or score() returns, not a {type(result).__name__}")
    if not result.passed:
        raise AssertionError(repr(result))
    if isinstance(result, RunResult):
        if errored := sum(rate.errored for rate in result.summary.targets.values()):
            raise AssertionError(f"The gates passed, but {errored} of the trials errored.\n\n{result!r}")
        if not result.summary.gates:
            raise AssertionError(f"With `gates: []` nothing can fail; add a gate.\n\n{result!r}")
