import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from karmada_py.api.quantity import MAX_AMOUNT, QuantityError, format_amount, to_amount


@pytest.mark.parametrize(
    ("resource", "quantity", "amount"),
    [
        ("cpu", "250m", 250),
        ("cpu", 0.1, 100),
        ("cpu", "1n", 1),
        ("memory", "1.5Gi", 3 * 2**29),
        ("memory", "129e6", 129_000_000),
        ("memory", "1E", 10**18),
        ("memory", "100m", 1),
        ("memory", "9e999", MAX_AMOUNT),
    ],
)
def test_amounts_are_exact_and_never_rounded_down(resource, quantity, amount):
    assert to_amount(resource, quantity) == amount


@pytest.mark.parametrize("text", ["", "Gi", "1GB", "1 Gi", "1,5", "1gi", "nan", "1e1000", "٣"])
def test_other_spellings_are_refused(text):
    with pytest.raises(QuantityError):
        to_amount("memory", text)


@given(st.sampled_from(["cpu", "memory", "pods"]), st.integers(0, MAX_AMOUNT))
def test_a_formatted_amount_reads_back_the_same(resource, amount):
    assert to_amount(resource, format_amount(resource, amount)) == amount


@given(st.text() | st.text("0123456789.+-eEKMGim"))
def test_any_text_is_a_bounded_amount_or_a_quantity_error(text):
    with contextlib.suppress(QuantityError):
        assert abs(to_amount("cpu", text)) <= MAX_AMOUNT
