from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from karmada_py.api.apportion import apportion
from karmada_py.api.names import fnv1a32

some_weights = st.dictionaries(st.sampled_from("abcdefgh"), st.integers(0, 12), min_size=1).filter(
    lambda weights: any(weights.values())
)


def seat_by_seat(total, weights, uid):
    names = sorted(weights, reverse=fnv1a32(uid) % 2 == 1)
    seats = dict.fromkeys(weights, 0)
    for _ in range(total):
        seats[min(names, key=lambda name: (-Fraction(weights[name], 2 * seats[name] + 1), seats[name]))] += 1
    return seats


@settings(derandomize=True, max_examples=300, deadline=None)
@given(total=st.integers(0, 40), weights=some_weights, uid=st.sampled_from(["a", "b"]))
def test_shares_equal_those_of_granting_one_seat_at_a_time(total, weights, uid):
    assert apportion(total, weights, uid=uid) == seat_by_seat(total, weights, uid)


@pytest.mark.parametrize(("total", "shares"), [(6, [1, 2, 3]), (13, [2, 4, 7]), (7, [1, 2, 4]), (1, [0, 0, 1])])
def test_weights_of_one_two_three_divide_as_in_karmada(total, shares):
    assert list(apportion(total, {"m1": 1, "m2": 2, "m3": 3}).values()) == shares


def test_a_trillion_seats_are_not_counted_one_by_one():
    assert apportion(10**12 + 1, {"a": 1, "b": 3}) == {"a": 250_000_000_000, "b": 750_000_000_001}


def test_spare_seats_even_out_across_workloads():
    totals = Counter()
    for number in range(100):
        totals.update(apportion(3, {"a": 1, "b": 1}, uid=f"uid-{number}"))
    assert abs(totals["a"] - totals["b"]) <= 10


def test_weights_that_are_all_zero_count_as_equal():
    assert apportion(4, {"a": 0, "b": 0}) == {"a": 2, "b": 2}
