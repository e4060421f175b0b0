"""The bindings that need a decision, in order, and those that could not be placed and wait for what could help them."""

import bisect
import heapq
import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

from karmada_py.api import wire
from karmada_py.api.objects import Key
from karmada_py.errors import InputError
from karmada_py.placement.cache.fleet import Change, FleetCache
from karmada_py.placement.cache.quota import GPU_MILLI
from karmada_py.placement.cache.reservations import usage_of_pods
from karmada_py.placement.request import Request
from karmada_py.placement.scheduler.decide import CycleResult, Entry
from karmada_py.placement.scheduler.decision import LIMITED, ROOM_RESERVED, SCHEDULER_ERROR, UNSCHEDULABLE, Decision
from karmada_py.placement.scheduler.preemption.starvation import closed_to

_TELLING = (wire.PREEMPTIBLE, wire.NEVER_PREEMPTS, wire.OVERRIDDEN_PODS, wire.EXPECTED_PODS, wire.STUCK_IN)


class Turn(NamedTuple):
    """Within a queue, or the pool: higher priority first, then the older template, then the name."""

    rank: int
    age: float
    key: Key
    line: str = ""  # The namespace, if that is a queue.
    asks: tuple[tuple[str, int], ...] = ()  # What it lacks of its queue's guaranteed resources.


class Waiter(NamedTuple):
    turn: Turn
    failure: Decision
    request: Request | None  # None if it cannot be understood.
    starves_at: float
    gpu_milli: int  # The least that it could use.

    @property
    def likeness(self) -> Hashable:
        """Of waiters that are alike, none finds room that the first does not."""
        request, failure = self.request, self.failure
        if request is None or not (failure.missing or failure.reason in LIMITED):
            return self.turn.key
        binding = request.view
        if request.previous or request.claims or binding.tasks or binding.reserved_cluster or any(binding.groups):
            return self.turn.key
        pods, notes = request.pods_for(request.replicas), tuple(map(binding.annotations.get, _TELLING))
        return (
            self.turn.rank,
            request.key.namespace,
            request.placement,
            request.indivisible,
            pods,
            notes,
            failure.feasible,
        )

    def is_helped_by(self, change: Change) -> bool:
        """For a change that leaves the clusters' filters as they were."""
        failure = self.failure
        if change.sharing or self.turn.key.namespace in change.namespaces:
            return True
        if failure.seeks_victims:  # Room anywhere may let one move.
            return bool(change.roomier)
        return failure.reason not in LIMITED and not change.roomier.isdisjoint(failure.feasible)


class SchedulingQueue:
    def __init__(self, fleet: FleetCache, *, by_queue: bool = True, updates_reasons: bool = True) -> None:
        """Without `updates_reasons`, a waiter gets no turn merely to learn that it now waits for something else."""
        self.on_add: Callable[[], None] = lambda: None
        self._fleet, self._by_queue, self._updates_reasons = fleet, by_queue, updates_reasons
        self._active: dict[Key, Turn] = {}
        self._lines: dict[str, list[Turn]] = {}  # Heaps. They may name turns that have been replaced or forgotten.
        self._waiters: dict[Key, tuple[Waiter, Hashable]] = {}
        self._alike: dict[Hashable, list[Turn]] = {}  # In order.
        self._ranks: dict[tuple[str, int], set[Key]] = {}  # Of the waiters that hold room, by line.
        self._starving: dict[Key, Waiter] = {}
        self._throttled: dict[Key, Turn] = {}

    def __bool__(self) -> bool:
        return bool(self._active)

    def __contains__(self, key: Key) -> bool:
        return key in self._active

    def turn_of(self, entry: Entry) -> Turn:
        binding = entry.binding
        turn = Turn(-(binding.priority or 0), entry.age, binding.key)
        if not (self._by_queue and (queue := self._fleet.quotas.queues.get(turn.key.namespace))):
            return turn
        try:
            usage = usage_of_pods(Request.of(binding).missing_pods)
        except InputError:
            usage = Counter()
        return turn._replace(line=queue.namespace, asks=tuple((name, usage[name]) for name in queue.guaranteed))

    def add(self, turn: Turn) -> None:
        self._throttled.pop(turn.key, None)
        if self._active.get(turn.key) != turn:
            self._active[turn.key] = turn
            heapq.heappush(self._lines.setdefault(turn.line, []), turn)
            self.on_add()

    def peek(self) -> Turn | None:
        """Between queues: an entitled waiter, then the reservation's holder, then the lowest share, then the older."""
        for name, line in list(self._lines.items()):
            while line and self._active.get(line[0].key) != line[0]:
                heapq.heappop(line)
            if not line:
                del self._lines[name]
        heads = [line[0] for line in self._lines.values()]
        return min(heads, key=self._precedence) if len(heads) > 1 else next(iter(heads), None)

    def _precedence(self, turn: Turn) -> tuple[bool, bool, float, float, Key]:
        quotas = self._fleet.quotas
        queue = quotas.queue_of(turn.line)
        is_entitled, is_holder = quotas.is_entitled(queue, dict(turn.asks)), turn.key == self._fleet.reservation_holder
        return not is_entitled, not is_holder, quotas.share(queue), turn.age, turn.key

    def skip(self, key: Key) -> None:
        """Ends a turn with no decision. If it was waiting, it still is."""
        self._active.pop(key, None)

    def settle(self, result: CycleResult) -> CycleResult:
        """Ends a turn, and parks the binding if it has to wait. The first of those alike keeps time for them all."""
        key, outcome = result.binding.key, result.outcome
        if not (outcome.failure or outcome.throttled):
            self.forget(key)
            return result
        turn, waiter = self.turn_of(result.entry), None
        if failure := outcome.failure:
            request = None if failure.reason == SCHEDULER_ERROR else Request.of(result.binding)
            takes_all = request and not request.previous and not request.overridden
            gpu_milli = usage_of_pods(request.missing_pods)[GPU_MILLI] if request and takes_all else 0
            waiter = Waiter(turn, failure, request, outcome.starves_at, gpu_milli)
        self._replace(key, waiter)
        if outcome.throttled:
            self._throttled[key] = turn
        if waiter and outcome.remedy_at < outcome.due and self._alike[self._waiters[key][1]][0] == turn:
            return result._replace(outcome=replace(outcome, due=outcome.remedy_at))
        return result

    def forget(self, key: Key) -> None:
        self._replace(key, None)

    def _replace(self, key: Key, new: Waiter | None) -> None:
        """Those behind it get a turn, if they may now find the room that it held, or that it found."""
        self._active.pop(key, None)
        self._throttled.pop(key, None)
        old, likeness = self._unpark(key) if key in self._waiters else (None, None)
        if new:
            self._park(new)
        if old is None:
            return
        stays = new is not None and self._waiters[key][1] == likeness
        is_news = self._updates_reasons and new and new.failure.reason != old.failure.reason
        alike = self._alike.get(likeness, [])
        if not stays or is_news:
            for turn in alike[bisect.bisect(alike, old.turn) if stays else 0 :][:1]:
                self.add(turn)
        held = old.failure.missing, old.failure.feasible
        if old.failure.missing and held != (new and (new.failure.missing, new.failure.feasible)):
            for first in [turns[0] for turns in self._alike.values()]:
                if first.line == old.turn.line and first.rank > old.turn.rank:
                    self.add(first)

    def _park(self, waiter: Waiter) -> None:
        turn, likeness = waiter.turn, waiter.likeness
        self._waiters[turn.key] = waiter, likeness
        bisect.insort(self._alike.setdefault(likeness, []), turn)
        if waiter.failure.missing:
            self._ranks.setdefault((turn.line, turn.rank), set()).add(turn.key)
        if waiter.starves_at < math.inf:
            self._starving[turn.key] = waiter

    def _unpark(self, key: Key) -> tuple[Waiter, Hashable]:
        waiter, likeness = self._waiters.pop(key)
        turn, alike = waiter.turn, self._alike[likeness]
        del alike[bisect.bisect_left(alike, turn)]
        if not alike:
            del self._alike[likeness]
        if waiter.failure.missing:
            self._ranks[turn.line, turn.rank].remove(key)
            if not self._ranks[turn.line, turn.rank]:
                del self._ranks[turn.line, turn.rank]
        self._starving.pop(key, None)
        return waiter, likeness

    def wake(self, change: Change, now: float) -> int:
        """Gives a turn to each waiter that the change could help, and says how many there are."""
        helped = [
            each for turns in self._alike.values() if (each := self._waiters[turns[0].key][0]).is_helped_by(change)
        ]
        if helped and not change.sharing:
            helped = [each for each in helped if each.turn.key not in self._active and not self._lacks_gpus(each)]
        if cluster := change.cluster:
            waiters = (each for each, _ in self._waiters.values())
            helped += [each for each in waiters if each.request is None or each.request.placement.mentions(cluster)]
        if change.sharing and self._fleet.reservation_holder is None:
            helped += filter(None, [self._longest_starved(now)])
        turns = {each.turn for each in helped if each.turn.key not in self._active}
        for turn in turns:
            self.add(turn)
        return len(turns)

    def _lacks_gpus(self, waiter: Waiter) -> bool:
        """Whether it can evict nobody, and all the free GPUs together are too few. No move would then help either."""
        turn, fleet = waiter.turn, self._fleet
        reasons = (UNSCHEDULABLE,) if self._updates_reasons else (UNSCHEDULABLE, ROOM_RESERVED)
        if not (waiter.failure.seeks_victims and waiter.failure.reason in reasons and waiter.gpu_milli):
            return False
        if fleet.quotas.is_entitled(fleet.quotas.queue_of(turn.line), dict(turn.asks)) or fleet.has_lower(
            turn.key, -turn.rank
        ):
            return False
        is_shut_out = not self._updates_reasons and waiter.request and closed_to(waiter.request.view, fleet)
        return not fleet.may_have_free(waiter.gpu_milli, but=is_shut_out or "")

    def is_longest_starved(self, now: float, age: float, key: Key) -> bool:
        return (first := self._longest_starved(now)) is None or (age, key) <= (first.turn.age, first.turn.key)

    def _longest_starved(self, now: float) -> Waiter | None:
        starved = (each for each in self._starving.values() if each.starves_at <= now)
        return min(starved, key=lambda each: (each.turn.age, each.turn.key), default=None)

    def holders(self, turn: Turn) -> Iterator[Waiter]:
        """The waiters that hold room against this turn, in order: the higher priorities of its own queue or pool."""
        for place in sorted(each for each in self._ranks if each[0] == turn.line and each[1] < turn.rank):
            waiters = (self._waiters[key][0] for key in self._ranks[place] if key != turn.key)
            yield from sorted(waiters, key=lambda waiter: waiter.turn)

    def next_throttled(self) -> Turn | None:
        """The first of those that wait only for the limit on evictions."""
        return min(self._throttled.values(), default=None)

    def waiting_for(self, resource: str) -> Counter[str]:
        """How much of it the waiters of each namespace lack."""
        amounts = Counter[str]()
        for waiter, _ in self._waiters.values():
            amounts[waiter.turn.key.namespace] += (
                usage_of_pods(waiter.request.missing_pods)[resource] if waiter.request else 0
            )
        return amounts

    def counts(self) -> Counter[str]:
        """By the names of Karmada's queues."""
        reasons = (waiter.failure.reason for waiter, _ in self._waiters.values())
        counts = Counter("backoff" if reason == SCHEDULER_ERROR else "unschedulable" for reason in reasons)
        return counts + Counter(active=len(self._active), backoff=len(self._throttled))
