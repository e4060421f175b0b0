"""How long a binding's status waits for its members' answers, so that it is written once and not once for each."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from karmada_py.api import wire
from karmada_py.api.conditions import is_true
from karmada_py.api.objects import Json, Key, dig
from karmada_py.hub.propagation.copies import Copy
from karmada_py.placement.bindings import affinity_in_use

SILENCE_SECONDS = 5.0  # A member that answers for no Work in this time is not just working through a backlog.
LONGEST_SECONDS = 120.0


class _Wait(NamedTuple):
    since: float
    clusters: set[str]


class Patience:
    def __init__(self) -> None:
        self._waits: dict[Key, _Wait] = {}  # Those whose status is being held back.
        self._awaited_since: dict[Key, float] = {}
        self._heard_at: dict[str, float] = {}

    def holds_back(self, key: Key, awaited: Collection[str], now: float, *, urgent: bool) -> bool:
        """Notes which members have yet to answer, and says whether to wait for them. If so, see `overdue`."""
        wait = _Wait(self._awaited_since.setdefault(key, now), set(awaited))
        if urgent or self._has_run_out(wait, now):
            self._waits.pop(key, None)
            return False
        self._waits[key] = wait
        return True

    def is_waiting(self, key: Key) -> bool:
        return key in self._waits

    def end(self, key: Key) -> float | None:
        """Returns when the members began to be awaited, if they were."""
        self._waits.pop(key, None)
        return self._awaited_since.pop(key, None)

    def hear(self, key: Key, cluster: str, now: float) -> bool:
        """Notes a member's answer, and says whether the binding's status still waits for another."""
        self._heard_at[cluster] = now
        if (wait := self._waits.get(key)) is None:
            return False
        wait.clusters.discard(cluster)
        return bool(wait.clusters)

    def overdue(self, now: float) -> list[Key]:
        """The bindings that have waited long enough. Each is named once."""
        keys = [key for key, wait in self._waits.items() if self._has_run_out(wait, now)]
        for key in keys:
            del self._waits[key]
        return keys

    def _has_run_out(self, wait: _Wait, now: float) -> bool:
        heard_at = min((self._heard_at.get(cluster, 0) for cluster in wait.clusters), default=0)
        return now >= min(max(wait.since, heard_at) + SILENCE_SECONDS, wait.since + LONGEST_SECONDS)


def cannot_wait(stored: Json, scheduled: Json, copies: Mapping[str, Copy]) -> bool:
    """`scheduled` is the stored binding with what the scheduler now has to say."""
    failed = any(copy.failed for copy in copies.values())
    return failed or _misleads(stored, copies) or _scheduler_memory(scheduled) != _scheduler_memory(stored)


def _misleads(binding: Json, copies: Mapping[str, Copy]) -> bool:
    """Whether the stored status says "fully applied" of other targets than today's."""
    described = {each["clusterName"] for each in dig(binding, "status", "aggregatedStatus", default=())}
    return is_true(binding, wire.FULLY_APPLIED) and described != copies.keys()


def _scheduler_memory(binding: Json) -> tuple[object, ...]:
    """The parts of a status that the next decision reads. A new leader without them would move the workload again."""
    rebalanced_at = dig(binding, "spec", "rescheduleTriggeredAt") and dig(binding, "status", "lastScheduledTime")
    return affinity_in_use(binding), rebalanced_at
