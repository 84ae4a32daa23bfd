from itertools import combinations, permutations

from hypothesis import given, settings
from hypothesis import strategies as st

from evalfleet.workers.checks.matching import any_order, as_they_come, in_order, is_unbroken, unbroken

ACTUAL = 5
fits = st.lists(st.sets(st.integers(0, ACTUAL - 1), max_size=3).map(sorted), max_size=5)
seeded = settings(derandomize=True, max_examples=250, deadline=None, database=None)


def most_pairs(rows, arrangements):
    return max(
        size
        for size in range(len(rows) + 1)
        for expected in combinations(rows, size)
        for actual in arrangements(range(ACTUAL), size)
        if all(one in row for one, row in zip(actual, expected, strict=True))
    )


def is_matching(pairs, rows):
    return len(set(pairs.values())) == len(pairs) and all(a in rows[e] for e, a in pairs.items())


@seeded
@given(fits)
def test_any_order_is_as_large_as_brute_force(rows):
    pairs = any_order(rows)
    assert is_matching(pairs, rows)
    assert len(pairs) == most_pairs(rows, permutations)


@seeded
@given(fits)
def test_in_order_is_as_large_as_brute_force(rows):
    pairs = in_order(rows)
    assert is_matching(pairs, rows)
    assert [pairs[e] for e in sorted(pairs)] == sorted(pairs.values())
    assert len(pairs) == most_pairs(rows, combinations)


@seeded
@given(st.text("ab", min_size=1, max_size=3), st.text("ab", max_size=6))
def test_unbroken_is_a_substring_search(expected, actual):
    rows = [[n for n, made in enumerate(actual) if made == wanted] for wanted in expected]
    assert unbroken(rows).get(0, -1) == actual.find(expected)


@seeded
@given(fits)
def test_one_pass_pairs_all_whenever_they_are_in_order(rows):
    pairs = as_they_come(lambda expected, actual: actual in rows[expected], len(rows), ACTUAL)
    assert is_matching(pairs, rows)
    if len(in_order(rows)) == len(rows):
        assert len(pairs) == len(rows)
        assert not is_unbroken(pairs) or pairs == unbroken(rows)


def test_a_long_chain_of_swaps_needs_no_recursion():
    rows = [[n, n + 1] for n in range(3000)] + [[0]]
    assert len(any_order(rows)) == 3001
