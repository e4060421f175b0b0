"""Kubernetes quantities as exact numbers, and as the integer *amounts* that decisions use.

An amount is in millicores for cpu and in whole units (bytes, devices, pods) for everything else. It is rounded up, as
the kubelet rounds a request.
"""

import math
import re
from collections.abc import Mapping
from decimal import ROUND_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import TypeAlias

from karmada_py.errors import InputError

Quantity: TypeAlias = str | int | float
Amounts: TypeAlias = dict[str, int]

MAX_AMOUNT = 2**63 - 1

_BINARY = {"Ei": 2**60, "Pi": 2**50, "Ti": 2**40, "Gi": 2**30, "Mi": 2**20, "Ki": 2**10}
_EXPONENTS = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_QUANTITY = re.compile(
    r"(?P<number>[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+))"
    r"(?:[eE](?P<exponent>[+-]?[0-9]+)|(?P<suffix>[KMGTPE]i|[numkMGTPE]?))"
)
_MAX_DIGITS = 40
_MAX_EXPONENT_DIGITS = 3
# No input can make this compute an enormous power: what passes its range becomes infinite, or the least that it holds.
_BOUNDED = Context(prec=2 * _MAX_DIGITS, rounding=ROUND_UP, Emin=-_MAX_DIGITS, Emax=_MAX_DIGITS, traps=[])


class QuantityError(InputError, ValueError):
    """The text is no quantity. It is a ValueError too, so that pydantic reports it with the field's path."""


def parse_quantity(quantity: Quantity) -> Fraction:
    """Exact. It refuses one of absurd length, which only an API server would accept."""
    match = _match(str(quantity))
    digits = max(map(len, match["number"].lstrip("+-").split(".")))
    if digits > _MAX_DIGITS or len((match["exponent"] or "").lstrip("+-")) > _MAX_EXPONENT_DIGITS:
        raise _not_a_quantity(str(quantity))
    return Fraction(_scientific(match)) * _BINARY.get(match["suffix"], 1)


def _match(text: str) -> re.Match[str]:
    if (match := _QUANTITY.fullmatch(text.strip())) is None:
        raise _not_a_quantity(text)
    return match


def _scientific(match: re.Match[str]) -> str:
    return f"{match['number']}e{match['exponent'] or _EXPONENTS.get(match['suffix'], 0)}"


def _not_a_quantity(text: str) -> QuantityError:
    return QuantityError(f"{text[:50]!r} is not a quantity; write it like 500m, 2 or 1.5Gi")


def is_cpu(resource: str) -> bool:
    """Whether the resource is counted in thousandths. Quotas spell it `requests.cpu` and `limits.cpu`."""
    return resource in ("cpu", "requests.cpu", "limits.cpu")


def to_amount(resource: str, quantity: Quantity) -> int:
    """Takes whatever an API server does, and stops at the largest amount."""
    return _rounded_up(str(quantity), 1000 if is_cpu(resource) else 1)


@lru_cache(maxsize=8192)
def _rounded_up(text: str, scale: int) -> int:
    match = _match(text)
    amount = _BOUNDED.multiply(_BOUNDED.create_decimal(_scientific(match)), scale * _BINARY.get(match["suffix"], 1))
    return math.ceil(max(Decimal(-MAX_AMOUNT), min(Decimal(MAX_AMOUNT), amount)))


def to_amounts(quantities: Mapping[str, Quantity] | None) -> Amounts:
    return {resource: to_amount(resource, quantity) for resource, quantity in (quantities or {}).items()}


def format_amount(resource: str, amount: int) -> str:
    """The shortest exact quantity for an amount."""
    if is_cpu(resource):
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    if amount and ("hugepages-" in resource or resource.endswith(("memory", "storage"))):
        for suffix, size in _BINARY.items():
            if amount % size == 0:
                return f"{amount // size}{suffix}"
    return str(amount)


def format_amounts(amounts: Mapping[str, int]) -> dict[str, str]:
    return {resource: format_amount(resource, amounts[resource]) for resource in sorted(amounts)}
