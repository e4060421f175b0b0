import contextlib
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from karmada_py.api.quantity import MAX_AMOUNT, QuantityError, format_amount, parse_quantity, to_amount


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
        ("memory", "1e" + "9" * 30, MAX_AMOUNT),
        ("memory", "1e-" + "9" * 30, 1),
        ("memory", "0e99999", 0),
        ("cpu", "1." + "0" * 200 + "1", 1001),
    ],
)
def test_amounts_are_exact_and_never_rounded_down(resource, quantity, amount):
    assert to_amount(resource, quantity) == amount


@pytest.mark.parametrize("text", ["", "Gi", "1GB", "1 Gi", "1,5", "1gi", "nan", "٣"])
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


@given(st.from_regex(r"[+-]?[0-9]{1,12}(\.[0-9]{0,9})?([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?", fullmatch=True))
def test_an_amount_is_the_exact_quantity_rounded_up(text):
    assert to_amount("cpu", text) == max(-MAX_AMOUNT, min(MAX_AMOUNT, math.ceil(parse_quantity(text) * 1000)))


@pytest.mark.parametrize("text", ["1e1000", "9" * 41])
def test_an_absurd_quantity_has_no_exact_value(text):
    with pytest.raises(QuantityError):
        parse_quantity(text)
