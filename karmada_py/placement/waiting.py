"""The bindings that could not be placed, each waiting for an event that could help it."""

import itertools
from collections import Counter
from typing import NamedTuple

from karmada_py.api.objects import Json, Key, key_of
from karmada_py.placement.bindings import priority_of
from karmada_py.placement.decision import QUOTA_EXCEEDED, SCHEDULER_ERROR, Decision
from karmada_py.placement.fleet import Change
from karmada_py.placement.request import Placement, Request

_FIRST_RETRY_SECONDS = 1.0
_LAST_RETRY_SECONDS = 300.0


class _Waiter(NamedTuple):
    priority: int
    arrival: int
    failures: int
    decision: Decision
    placement: Placement | None


class WaitingQueue:
    def __init__(self) -> None:
        self._waiters: dict[Key, _Waiter] = {}
        self._arrivals = itertools.count()

    def failure(self, key: Key) -> Decision | None:
        return self._waiters[key].decision if key in self._waiters else None

    def park(self, binding: Json, decision: Decision) -> float:
        """Returns the seconds after which to try again anyway: a plugin may depend on things that raise no event."""
        key, broken = key_of(binding), decision.reason == SCHEDULER_ERROR
        earlier = self._waiters.get(key)
        arrival, failures = (earlier.arrival, earlier.failures + 1) if earlier else (next(self._arrivals), 0)
        placement = None if broken else Request.of(binding).placement
        self._waiters[key] = _Waiter(priority_of(binding), arrival, failures, decision, placement)
        return (
            min(_FIRST_RETRY_SECONDS * 2.0 ** min(failures, 16), _LAST_RETRY_SECONDS) if broken else _LAST_RETRY_SECONDS
        )

    def forget(self, key: Key) -> None:
        self._waiters.pop(key, None)

    def helped_by(self, change: Change) -> list[Key]:
        return [key for key, waiter in self._waiters.items() if _helps(change, key, waiter)]

    def in_turn(self, keys: set[Key]) -> list[Key]:
        """Highest priority first, and then the longest wait."""
        waiters = self._waiters
        return sorted(keys & waiters.keys(), key=lambda key: (-waiters[key].priority, waiters[key].arrival))

    def counts(self) -> Counter[str]:
        """By the names of Karmada's queues."""
        reasons = (waiter.decision.reason for waiter in self._waiters.values())
        return Counter("backoff" if reason == SCHEDULER_ERROR else "unschedulable" for reason in reasons)


def _helps(change: Change, key: Key, waiter: _Waiter) -> bool:
    if change.namespace == key.namespace:
        return True
    if waiter.decision.reason != QUOTA_EXCEEDED and not change.roomier.isdisjoint(waiter.decision.feasible):
        return True
    return change.cluster is not None and (waiter.placement is None or waiter.placement.mentions(change.cluster))
