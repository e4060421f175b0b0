"""The order in which keys are reconciled: merged, never in two hands at once, and fair to a change behind a burst."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)

_NEWEST_EVERY = 4


class WorkQueue(Generic[K]):
    """Keys wait in *flows*, such as namespaces, which take turns.

    Inside a flow the oldest key goes first, but every fourth turn serves the newest, so that one change made just
    after a thousand others need not wait for them all.
    """

    def __init__(self) -> None:
        self._flows: OrderedDict[Hashable, OrderedDict[K, None]] = OrderedDict()
        self._turns: dict[Hashable, int] = {}
        self._waiting: dict[K, Hashable] = {}
        self._taken: set[K] = set()
        self._added_while_taken: dict[K, Hashable] = {}

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, key: K, flow: Hashable = None) -> None:
        """Queues the key unless it is waiting already. One that waits in a longer flow moves to this one."""
        if key in self._taken:
            self._added_while_taken[key] = flow
            return
        if key in self._waiting:
            current = self._waiting[key]
            if len(self._flows[current]) <= len(self._flows.get(flow, ())):
                return
            self._remove(key, current)
        self._waiting[key] = flow
        self._flows.setdefault(flow, OrderedDict())[key] = None

    def take(self) -> K:
        """The next key, which is the caller's until `done`. The queue must not be empty."""
        flow, keys = next(iter(self._flows.items()))
        self._flows.move_to_end(flow)
        self._turns[flow] = turn = self._turns.get(flow, 0) + 1
        key = next(reversed(keys) if turn % _NEWEST_EVERY == 0 else iter(keys))
        self._remove(key, flow)
        self._taken.add(key)
        return key

    def done(self, key: K) -> None:
        self._taken.remove(key)
        if key in self._added_while_taken:
            self.add(key, self._added_while_taken.pop(key))

    def _remove(self, key: K, flow: Hashable) -> None:
        del self._waiting[key], self._flows[flow][key]
        if not self._flows[flow]:
            del self._flows[flow]
            self._turns.pop(flow, None)
