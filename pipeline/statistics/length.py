"""Whether verdicts follow the length of the output."""

from collections.abc import Mapping
from math import erfc, sqrt
from typing import NamedTuple

MIN_OF_EACH_VERDICT = 5


class LengthEffect(NamedTuple):
    """`correlation` is rank-biserial: 1 if every pass is longer than every failure, -1 if shorter."""

    correlation: float
    p_value: float


def length_effect(verdicts: Mapping[tuple[int, bool], int]) -> LengthEffect | None:
    """The two-sided Mann-Whitney test, from how many cases had each (length bucket, passed).

    Only the buckets' order matters. None with one bucket, or with too few passes or failures.
    """
    passes = failures = lead = tied = 0
    buckets = sorted({bucket for (bucket, _), n in verdicts.items() if n})
    for bucket in buckets:
        passed, failed = verdicts.get((bucket, True), 0), verdicts.get((bucket, False), 0)
        # Pairs in which the pass is the longer output, less those in which the failure is.
        lead += passed * failures - failed * passes
        tied += (passed + failed) ** 3
        passes += passed
        failures += failed
    if len(buckets) < 2 or min(passes, failures) < MIN_OF_EACH_VERDICT:
        return None
    cases = passes + failures
    variance = passes * failures * (cases**3 - tied) / (3 * cases * (cases - 1))
    return LengthEffect(lead / (passes * failures), erfc(max(0, abs(lead) - 1) / sqrt(2 * variance)))
