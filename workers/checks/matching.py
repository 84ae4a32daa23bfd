"""Pairs expected things with actual ones, one to one. `fits[e]` lists the actual ones that suit `e`."""

from collections.abc import Callable, Sequence

Fits = Sequence[Sequence[int]]
Pairs = dict[int, int]


def as_they_come(suits: Callable[[int, int], bool], expected: int, actual: int) -> Pairs:
    """In one pass. If it pairs all that are expected, no other way does better."""
    pairs: Pairs = {}
    for candidate in range(actual):
        if len(pairs) < expected and suits(len(pairs), candidate):
            pairs[len(pairs)] = candidate
    return pairs


def is_unbroken(pairs: Pairs) -> bool:
    return len({actual - expected for expected, actual in pairs.items()}) <= 1


def any_order(fits: Fits) -> Pairs:
    """A maximum matching, by augmenting paths: first come, first served can strand a stricter expectation."""
    pairs: Pairs = {}
    owners: Pairs = {}
    for start in range(len(fits)):
        free, reached_from = _path_to_free(start, fits, owners)
        while free is not None:
            expected = owners[free] = reached_from[free]
            given_up = pairs.get(expected)
            pairs[expected], free = free, given_up
    return pairs


def _path_to_free(start: int, fits: Fits, owners: Pairs) -> tuple[int | None, Pairs]:
    reached_from: Pairs = {}
    queue = [start]
    for expected in queue:
        for actual in fits[expected]:
            if actual not in reached_from:
                reached_from[actual] = expected
                if actual not in owners:
                    return actual, reached_from
                queue.append(owners[actual])
    return None, reached_from


def in_order(fits: Fits) -> Pairs:
    """A longest common subsequence."""
    count = 1 + max((actual for row in fits for actual in row), default=-1)
    longest = [[0] * (count + 1) for _ in range(len(fits) + 1)]
    for expected in reversed(range(len(fits))):
        row, below, suits = longest[expected], longest[expected + 1], set(fits[expected])
        for actual in reversed(range(count)):
            row[actual] = max(row[actual + 1], below[actual], below[actual + 1] + (actual in suits))
    pairs: Pairs = {}
    expected = actual = 0
    while longest[expected][actual]:
        if actual in fits[expected]:
            pairs[expected] = actual
            expected, actual = expected + 1, actual + 1
        elif longest[expected][actual + 1] >= longest[expected + 1][actual]:
            actual += 1
        else:
            expected += 1
    return pairs


def unbroken(fits: Fits) -> Pairs:
    """All of them, each directly after the last; or none."""
    for start in fits[0] if fits else ():
        if all(start + offset in row for offset, row in enumerate(fits)):
            return {offset: start + offset for offset in range(len(fits))}
    return {}
