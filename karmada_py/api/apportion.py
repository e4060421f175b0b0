"""Dividing a whole number by weight, with Webster's (Sainte-Laguë) method.

Replicas and a Job's completions are both divided here, so the two always round the same way.
"""

import heapq
from collections.abc import Iterable, Mapping

from karmada_py.api.names import fnv1a32


def apportion(total: int, weights: Mapping[str, int], *, uid: str = "") -> dict[str, int]:
    """Divide `total` among the names, returning every name (zero shares too) in the given order.

    Each seat goes to the highest `weight / (2 * seats + 1)`, then to whoever holds fewer, then by name.
    Half of all `uid`s reverse the order of names, so that spare replicas even out across workloads.
    Weights are not negative; if all are zero they count as equal. The cost does not depend on `total`.
    """
    if total <= 0 or not weights:
        return dict.fromkeys(weights, 0)
    weight_sum = sum(weights.values())
    if weight_sum == 0:
        return apportion(total, dict.fromkeys(weights, 1), uid=uid)
    if 2 * total < len(weights):  # Only those with the first claims can get a seat.
        first = sorted(_in_tie_order(weights, uid), key=weights.__getitem__, reverse=True)[:total]
        return dict.fromkeys(weights, 0) | apportion(total, {name: weights[name] for name in first}, uid=uid)

    # Rounding each exact share hands out every seat above one priority, so it is a prefix of the
    # seat-by-seat order, and misses the total by at most half a seat per name.
    seats = {name: (2 * total * weight + weight_sum) // (2 * weight_sum) for name, weight in weights.items()}
    missing = total - sum(seats.values())
    if missing:
        names = _in_tie_order(weights, uid)
        if missing > 0:
            _grant(missing, seats, weights, names)
        else:
            _take_back(-missing, seats, weights, names)
    return seats


def _in_tie_order(names: Iterable[str], uid: str) -> list[str]:
    return sorted(names, reverse=bool(uid) and fnv1a32(uid) % 2 == 1)


def _grant(count: int, seats: dict[str, int], weights: Mapping[str, int], names: list[str]) -> None:
    claims = [(-weights[name] / (2 * seats[name] + 1), seats[name], rank) for rank, name in enumerate(names)]
    heapq.heapify(claims)
    for _ in range(count):
        rank = claims[0][2]
        name = names[rank]
        held = seats[name] = seats[name] + 1
        heapq.heapreplace(claims, (-weights[name] / (2 * held + 1), held, rank))


def _take_back(count: int, seats: dict[str, int], weights: Mapping[str, int], names: list[str]) -> None:
    """Undo the seats that would have been granted last."""
    latest = [
        (weights[name] / (2 * seats[name] - 1), -seats[name], -rank) for rank, name in enumerate(names) if seats[name]
    ]
    heapq.heapify(latest)
    for _ in range(count):
        rank = -heapq.heappop(latest)[2]
        name = names[rank]
        held = seats[name] = seats[name] - 1
        if held:
            heapq.heappush(latest, (weights[name] / (2 * held - 1), -held, -rank))


def apportion_within(
    total: int, weights: Mapping[str, int], caps: Mapping[str, int], *, uid: str = ""
) -> dict[str, int]:
    """As `apportion`, but what a name cannot take goes to the others. The caps must add up to `total` or more."""
    full: dict[str, int] = {}
    while True:
        shares = apportion(total - sum(full.values()), {n: w for n, w in weights.items() if n not in full}, uid=uid)
        if not (over := {name: caps[name] for name, share in shares.items() if share > caps[name]}):
            return shares | full
        full |= over
