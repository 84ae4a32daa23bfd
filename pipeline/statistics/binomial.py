"""Binomial probabilities from the standard library: importing SciPy costs more than a small run."""

from math import exp, lgamma, log, log1p


def probability(successes: int, trials: int, chance: float) -> float:
    """P(X = successes)."""
    if chance in (0, 1):
        return float(successes == trials * chance)
    failures = trials - successes
    ways = lgamma(trials + 1) - lgamma(successes + 1) - lgamma(failures + 1)
    return exp(ways + successes * log(chance) + failures * log1p(-chance))


def at_most(successes: int, trials: int, chance: float) -> float:
    """P(X <= successes), in about sqrt(trials) steps."""
    if successes < 0:
        return 0.0
    if successes >= trials or chance == 0:
        return 1.0
    if successes > trials * chance:
        # Sum the side whose terms shrink, so that the loop can stop early.
        return 1 - _lower_tail(trials - successes - 1, trials, 1 - chance)
    return _lower_tail(successes, trials, chance)


def _lower_tail(successes: int, trials: int, chance: float) -> float:
    total = term = probability(successes, trials, chance)
    for k in range(successes, 0, -1):
        if term <= total * 1e-17:
            break
        term *= k * (1 - chance) / ((trials - k + 1) * chance)
        total += term
    return total
