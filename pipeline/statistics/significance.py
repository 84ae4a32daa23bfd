"""Two-sided tests of paired changes, and Holm's correction for running several."""

from collections.abc import Mapping, Sequence
from math import comb, erfc, gcd, sqrt

from .binomial import at_most

# Up to this many changed cases, sign patterns are counted in whole numbers.
_COUNTED_CHANGES = 200
# Counting takes time in proportion to the number of sizes that it tells apart.
_SIZE_LEVELS = 100


def mcnemar(improved: int, regressed: int) -> float:
    """McNemar's exact test. Given wins and losses, it is the sign test."""
    if improved < 0 or regressed < 0:
        raise ValueError(f"counts cannot be negative, got {improved} and {regressed}")
    changed, fewer = improved + regressed, min(improved, regressed)
    if changed - 2 * fewer <= 1:
        return 1.0
    if changed <= _COUNTED_CHANGES:
        return 2 * sum(comb(changed, k) for k in range(fewer + 1)) / 2**changed
    return 2 * at_most(fewer, changed, 0.5)


def sign_flip(changes: Mapping[int, int]) -> float:
    """The sign-flip test of the sum of changes, given as whole numbers in any unit."""
    changes = {change: n for change, n in changes.items() if change and n}
    sizes = {abs(change) for change in changes}
    if len(sizes) <= 1:
        size = max(sizes, default=1)
        return mcnemar(changes.get(size, 0), changes.get(-size, 0))
    if sum(changes.values()) <= _COUNTED_CHANGES:
        return _counted_sign_flip(changes)
    return _normal_sign_flip(changes)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjusted p-values, in the order given."""
    adjusted = [1.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[index])
        adjusted[index] = min(1.0, highest)
    return adjusted


def _counted_sign_flip(changes: Mapping[int, int]) -> float:
    # Rounding sizes keeps the test exact, since it treats a rise and a fall alike.
    unit = max(gcd(*changes), max(map(abs, changes)) / _SIZE_LEVELS)
    rises, falls = (
        [
            max(1, round(abs(change) / unit))
            for change, n in changes.items()
            if change * sign > 0
            for _ in range(n)
        ]
        for sign in (1, -1)
    )
    changed = len(rises) + len(falls)
    # One long integer holds a polynomial: digit s counts the patterns whose flipped sizes add up to s.
    digit_bits = changed + 1
    tail_digits = (1 << digit_bits * (min(sum(rises), sum(falls)) + 1)) - 1
    patterns = 1
    for size in sorted(rises + falls):
        patterns = (patterns + (patterns << digit_bits * size)) & tail_digits
    digit_sum = patterns % ((1 << digit_bits) - 1)
    return min(1.0, 2 * digit_sum / 2**changed)


def _normal_sign_flip(changes: Mapping[int, int]) -> float:
    total = sum(n * change for change, n in changes.items())
    squares = sum(n * change**2 for change, n in changes.items())
    # The continuity correction follows the large changes, which make the sum lumpy.
    step = sum(n * abs(change) ** 3 for change, n in changes.items()) / squares
    return erfc(max(0.0, abs(total) - step) / sqrt(2 * squares))
