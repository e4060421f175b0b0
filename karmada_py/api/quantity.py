"""Kubernetes quantities as exact numbers, and as the integer *amounts* that decisions use.

An amount is in millicores for cpu and in whole units (bytes, devices, pods) for everything else. It is rounded up, as
the kubelet rounds a request.
"""

import math
import re
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from typing import TypeAlias

from karmada_py.errors import InputError

Quantity: TypeAlias = str | int | float
Amounts: TypeAlias = dict[str, int]

MAX_AMOUNT = 2**63 - 1

_BINARY = {"Ei": 2**60, "Pi": 2**50, "Ti": 2**40, "Gi": 2**30, "Mi": 2**20, "Ki": 2**10}
_EXPONENTS = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
# Digit counts are bounded so that no input can make us compute an enormous power.
_QUANTITY = re.compile(
    r"(?P<number>[+-]?(?:[0-9]{1,40}(?:\.[0-9]{0,40})?|\.[0-9]{1,40}))"
    r"(?:[eE](?P<exponent>[+-]?[0-9]{1,3})|(?P<suffix>[KMGTPE]i|[numkMGTPE]?))"
)


class QuantityError(InputError, ValueError):
    """The text is no quantity. It is a ValueError too, so that pydantic reports it with the field's path."""


def parse_quantity(quantity: Quantity) -> Fraction:
    match = _QUANTITY.fullmatch(str(quantity).strip())
    if match is None:
        raise QuantityError(f"{str(quantity)[:50]!r} is not a quantity; write it like 500m, 2 or 1.5Gi")
    number = Fraction(match["number"])
    if match["suffix"] in _BINARY:
        return number * _BINARY[match["suffix"]]
    return number * Fraction(10) ** int(match["exponent"] or _EXPONENTS[match["suffix"]])


def is_cpu(resource: str) -> bool:
    """Whether the resource is counted in thousandths. Quotas spell it `requests.cpu` and `limits.cpu`."""
    return resource in ("cpu", "requests.cpu", "limits.cpu")


def to_amount(resource: str, quantity: Quantity) -> int:
    return _rounded_up(str(quantity), 1000 if is_cpu(resource) else 1)


@lru_cache(maxsize=8192)
def _rounded_up(text: str, scale: int) -> int:
    return max(-MAX_AMOUNT, min(MAX_AMOUNT, math.ceil(parse_quantity(text) * scale)))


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
